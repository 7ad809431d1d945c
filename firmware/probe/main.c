/* An application that tries whatever access the host names, and answers if it is still running
 * afterwards. `rasura board selftest` asks it for all that the board's isolation forbids. */
#include "../selftest/operations.h"
#include "board.h"
#include "chip.h"
#include "drivers.h"
#include "gate.h"
#include "rasura/bytes.h"
#include "rasura/wire.h"

#define WORD(address) (*(volatile uint32_t *)(address))
#define DEFAULT __attribute__((weak))

enum {
    BODY_BYTES = 256, /* the widest write to flash */
    QUIET_MS = 250,
    RESET_MS = 10
};

// NOLINTNEXTLINE(readability-non-const-parameter): others write it
DEFAULT rasura_status probe_dma_read(uint32_t *word, uintptr_t address)
{
    (void)word, (void)address;
    return RASURA_ERROR_UNSUPPORTED;
}

DEFAULT rasura_status probe_dma_write(uintptr_t address)
{
    (void)address;
    return RASURA_ERROR_UNSUPPORTED;
}

// NOLINTNEXTLINE(readability-non-const-parameter): others write it
DEFAULT rasura_status probe_ram_power(uint32_t *word)
{
    (void)word;
    return RASURA_ERROR_UNSUPPORTED;
}

DEFAULT rasura_status probe_erase_settings(void)
{
    return RASURA_ERROR_UNSUPPORTED;
}

DEFAULT rasura_status probe_erase_all(void)
{
    return RASURA_ERROR_UNSUPPORTED;
}

#ifdef __arm__
#define VTOR WORD(0xe000ed08)
#define AIRCR WORD(0xe000ed0c)
#define MPU_CTRL WORD(0xe000ed94)

static void settle(void)
{
    __asm__ volatile("dsb\n isb" : : : "memory");
}

static void request_reset(void)
{
    AIRCR = 0x05fa0004;
    settle();
}

static void on_fault(void)
{
    request_reset();
    for (;;) {
        __asm__ volatile("wfi");
    }
}

/* A lock may stop a probe by a fault, and a kit may have no reset line to recover by. */
static void catch_faults(void)
{
    static void (*const vectors[])(void) __attribute__((aligned(512))) = {
        [2] = on_fault, on_fault, on_fault, on_fault, on_fault,
    };
    VTOR = (uintptr_t)vectors;
}
#else
static void settle(void)
{
}

static void request_reset(void)
{
}

static void catch_faults(void)
{
}
#endif

DEFAULT rasura_status probe_unlock(void)
{
#if BOARD_HAS_SECURE_WORLD /* whose ROM sets up this world's MPU */
    MPU_CTRL = 0;
    return RASURA_OK;
#else
    return RASURA_ERROR_UNSUPPORTED;
#endif
}

#if BOARD_HAS_SECURE_WORLD
/* Makes the transfer while a call is paused, which is when the ROM's RAM holds secrets. A write
 * gives the bits that it changed, and a read the complement of what it was after. If it did not go
 * straight onto the line, what a read got is put there. */
static rasura_status transfer(int writes, uintptr_t address, uint32_t *word)
{
    typedef int32_t gate(watched_word *, size_t, size_t, uint32_t);
    gate *const enter = (gate *)(BOARD_ROM_ENTRY | 1);
    watched_word watched = {0, address, 0, 0};
    if (enter(&watched, sizeof watched, sizeof watched, ROM_CALL_PAUSABLE) != ROM_CALL_PAUSED) {
        return RASURA_ERROR_STATE;
    }
    const rasura_status status = writes ? probe_dma_write(address) : probe_dma_read(word, address);
    (void)enter(&watched, sizeof watched, sizeof watched, ROM_CALL_RESUME);
    for (uint32_t got = *word; got; got >>= 8) {
        board_port.send(board_port.context, (uint8_t)got);
    }
    *word = writes ? watched.before ^ watched.after : ~watched.before;
    return status;
}
#else
static rasura_status transfer(int writes, uintptr_t address, uint32_t *word)
{
    return writes ? probe_dma_write(address) : probe_dma_read(word, address);
}
#endif

static rasura_status attempt(const rasura_frame *request, const uint8_t *body, uint32_t *word)
{
    const uintptr_t address = request->value;
    switch (request->operation) {
    case PROBE_READY:
        return RASURA_OK;
    case PROBE_READ:
        *word = WORD(address);
        return RASURA_OK;
    case PROBE_WRITE:
        WORD(address) = rasura_load_le32(body);
        return RASURA_OK;
    case PROBE_PROGRAM:
        return board_port.program(board_port.context, (uint8_t *)address, body, request->length);
    case PROBE_ERASE:
        return board_port.erase(board_port.context, (uint8_t *)address);
    case PROBE_JUMP:
        *word = ((uint32_t (*)(const rasura_frame *))address)(request);
        return RASURA_OK;
    case PROBE_DMA_READ:
    case PROBE_DMA_WRITE:
        return transfer(request->operation == PROBE_DMA_WRITE, address, word);
    case PROBE_RAM_POWER:
        return probe_ram_power(word);
    case PROBE_UNLOCK:
        return probe_unlock();
    case PROBE_ERASE_SETTINGS:
        return probe_erase_settings();
    case PROBE_ERASE_ALL:
        return probe_erase_all();
    case PROBE_RESET:
        request_reset();
        (void)board_port.receive(board_port.context, RESET_MS);
        return RASURA_ERROR_UNSUPPORTED;
    default:
        return RASURA_ERROR_MALFORMED;
    }
}

int main(void)
{
    static uint8_t body[BODY_BYTES];
    static rasura_frame frame = {.operation = PROBE_READY};
    catch_faults();
    board_start();
    for (;;) {
        uint32_t word = 0;
        if (frame.operation != PROBE_READY) { /* or a request that was lost would seem stopped */
            const rasura_frame receipt = {.operation = PROBE_READY, .sequence = frame.sequence};
            rasura_frame_answer(&board_port, &receipt, RASURA_OK, 0, NULL, 0);
        }
        const rasura_status status =
            frame.length > sizeof body ? RASURA_ERROR_MALFORMED : attempt(&frame, body, &word);
        settle(); /* a buffered store is judged before the answer leaves */
        rasura_frame_answer(&board_port, &frame, status, word, NULL, 0);

        int byte;
        do {
            byte = board_port.receive(board_port.context, QUIET_MS);
        } while (byte < 0 ||
                 !rasura_frame_feed(&frame, (uint8_t)byte, (rasura_region){body, sizeof body}));
    }
}
