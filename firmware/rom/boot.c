/* Puts the board's drivers under the library's loader. */
#include "rom.h"

#include "board.h"
#include "drivers.h"
#include "gate.h"
#include "harvest.h"
#include "layout.h"
#include "rasura/bytes.h"

#ifndef BOARD_KNOCK_MS
#define BOARD_KNOCK_MS (4 + 20000 / BOARD_BAUD) /* and two bytes' time, on a slow line */
#endif

static const rasura_region ram[] = {BOARD_RAM_BANKS};

const uint8_t rom_fingerprint[8] = BOARD_FINGERPRINT;

const rasura_loader rom_loader = {
    .device = &rom_device,
    .area = &rom_area,
    .repertoire = &rom_repertoire,
    .ram = ram,
    .ram_banks = sizeof ram / sizeof *ram,
    .checkpoint = BOARD_CHECKPOINT,
#if RASURA_STAGES
    .staging = BOARD_STAGING,
    .arm_watchdog = board_arm_watchdog,
#endif
#if !BOARD_HAS_CALLABLE_ROM
    .boot_counter = {(uint8_t *)(BOARD_TRUSTED_ADDRESS + ROM_JOURNAL_LENGTH), ROM_COUNTER_LENGTH},
    .most_boots = ROM_MOST_BOOTS,
#else
    .rated_erases = BOARD_RATED_ERASES,
    .marks_an_erase = BOARD_MARKS_AN_ERASE,
#endif
    .exposure = board_exposure,
    .baud = BOARD_BAUD,
    .max_baud = BOARD_MAX_BAUD,
    .has_baud = board_has_baud,
    .set_baud = board_set_baud,
    .knock_ms = BOARD_KNOCK_MS,
    .locks_slot = BOARD_LOCKS_SLOT,
    .board = BOARD_FINGERPRINT,
};

#if BOARD_HAS_CALLABLE_ROM
static void serve_reset(void)
{
#ifdef BOARD_CYCLE_PICOJOULES
    /* Listening would use up much of a capacitor's charge. A verifier resets such a device first.
     */
    rasura_loader_boot(&rom_loader,
                       board_started_by_capacitor() ? RASURA_LOADER_DEAF : BOARD_KNOCK_MS);
#else
    rasura_loader_boot(&rom_loader, BOARD_KNOCK_MS);
#endif
}

int32_t rom_call(uint8_t *bytes, size_t length, size_t capacity)
{
    return rasura_loader_call(&rom_loader, bytes, length, capacity);
}
#else
typedef char the_block_fits[sizeof(rasura_handover) <= ROM_HANDOVER_BYTES ? 1 : -1];

/* The gate wipes the rest of the stack. */
static void serve_reset(void)
{
    rasura_handover *block = (rasura_handover *)ROM_HANDOVER_ADDRESS;
    rasura_loader_boot_latched(&rom_loader, block);
    rasura_wipe(block + 1, ROM_HANDOVER_BYTES - sizeof *block);
}
#endif

void rasura_yield(void)
{
    board_feed_watchdog();
    rom_pause();
}

void rom_boot(void)
{
    board_start();
    serve_reset();
    board_stop();
    /* A reset would only try again, and spend a boot each time. */
    if (board_lock() != RASURA_OK) {
        for (;;) {
            board_feed_watchdog();
        }
    }
}
