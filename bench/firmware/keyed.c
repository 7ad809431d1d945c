/* The least that an application can be: it takes its link key, and then serves its agent. In
 * between it hashes IMAGE_BYTES of its slot, as a yardstick for the boot. */
#include "agent.h"
#include "drivers.h"
#include "rasura/sha256.h"

enum {
    IMAGE_BYTES = 200 * 1024,
    HAS_KEY = 0x6b6579,
    HAS_HASHED = 0x68617368
};

/* The benchmark watches these words, in the middle of RAM that nothing else uses. */
#define PROGRESS (*(volatile uint32_t *)(BOARD_RAM_ADDRESS + BOARD_RAM_LENGTH / 2))
#define AGENT_CYCLES (*(&PROGRESS + 1))

#define DEMCR (*(volatile uint32_t *)0xe000edfc)
#define DWT_CTRL (*(volatile uint32_t *)0xe0001000)
#define DWT_CYCCNT (*(volatile uint32_t *)0xe0001004)

/* An answer waits here, so that the agent's cycles hold no waiting for the UART. */
typedef struct outbox {
    size_t length;
    uint8_t bytes[2 * (RASURA_AGENT_MESSAGE_BYTES + RASURA_FRAME_HEADER_BYTES + 6)];
} outbox;

static void queue(void *context, uint8_t byte)
{
    outbox *waiting = context;
    waiting->bytes[waiting->length++] = byte;
}

static void serve(rasura_agent *agent, outbox *waiting, uint8_t byte)
{
    waiting->length = 0;
    const uint32_t started = DWT_CYCCNT;
    (void)rasura_agent_feed(agent, byte);
    AGENT_CYCLES += DWT_CYCCNT - started;
    for (size_t at = 0; at < waiting->length; at++) {
        board_port.send(board_port.context, waiting->bytes[at]);
    }
}

int main(void)
{
    static rasura_agent agent;
    rasura_link_grant grant = {.tag = {RASURA_MESSAGE_LINK_KEY, RASURA_MESSAGE_VERSION}};
    rasura_message request = {(uint8_t *)&grant, sizeof grant.tag, sizeof grant};
    uint8_t digest[RASURA_SHA256_BYTES];
    if (rasura_rom_call(&request) != RASURA_OK) {
        return 1;
    }
    PROGRESS = HAS_KEY;
    rasura_sha256_hash(digest, (const uint8_t *)BOARD_SLOT_ADDRESS, IMAGE_BYTES);
    PROGRESS = HAS_HASHED;

    outbox waiting;
    rasura_port port = board_port;
    port.context = &waiting;
    port.send = queue;
    DEMCR = 1 << 24;
    DWT_CTRL = 1;
    board_start();
    rasura_agent_init(&agent, &port);
    for (;;) {
        const int byte = board_port.receive(board_port.context, 1000);
        if (byte >= 0) {
            serve(&agent, &waiting, (uint8_t)byte);
        } else if (rasura_agent_wants_restart(&agent)) {
            rasura_agent_restart();
        }
    }
}
