/* The pieces of an update come back to back, and a UART holds only a few bytes. So this looks at
 * the line after each unit of flash that it writes, and each byte that it sends. */
#include "line.h"

#include "board.h"
#include "drivers.h"
#include "rasura/bytes.h"
#include "rasura/flash.h"

enum {
    LOOKS_AHEAD = BOARD_STAGING_LENGTH != 0,
    RING_BYTES = 256
};

static uint8_t ring[RING_BYTES];
static unsigned stored, taken;

static void look_ahead(void)
{
    while (LOOKS_AHEAD && stored - taken < RING_BYTES) {
        const int byte = board_port.receive(board_port.context, 0);
        if (byte < 0) {
            break;
        }
        ring[stored++ % RING_BYTES] = (uint8_t)byte;
    }
}

int line_receive(uint16_t timeout_ms)
{
    if (LOOKS_AHEAD && stored != taken) {
        look_ahead();
        return ring[taken++ % RING_BYTES];
    }
    return board_port.receive(board_port.context, timeout_ms);
}

void line_send(void *unused, uint8_t byte)
{
    (void)unused;
    board_port.send(board_port.context, byte);
    look_ahead();
}

static rasura_status program(void *context, uint8_t *flash, const uint8_t *data, size_t length)
{
    const size_t unit = rasura_flash_unit(&board_port);
    rasura_status status = RASURA_OK;
    for (size_t at = 0; at < length && status == RASURA_OK; at += unit) {
        status = board_port.program(context, flash + at, data + at, unit);
        look_ahead();
    }
    return status;
}

const rasura_port *line_start(void)
{
    static rasura_port port;
    board_start();
    if (!LOOKS_AHEAD) {
        return &board_port;
    }
    rasura_copy(&port, &board_port, sizeof port);
    port.send = line_send;
    port.program = program;
    return &port;
}
