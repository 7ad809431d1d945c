/* Counts its starts in a checkpoint, and takes updates. Version 2 adds a variable. */
#include "../../firmware/apps/sample/line.h"
#include "agent.h"
#include "drivers.h"
#include "harvest.h"
#include "secure_checkpoint.h"

#ifndef METER_VERSION
#define METER_VERSION 1
#endif

static struct {
#if METER_VERSION == 2
    uint32_t added;
#endif
    uint32_t total;
} state;
static uint32_t first_total;
static const rasura_saved_region saved = {&state, sizeof state, 0};
static const rasura_saved_region first = {&first_total, sizeof first_total, 0};

#if BOARD_HAS_SECURE_WORLD
static rasura_status count(void)
{
    rasura_start start;
    if (rasura_secure_restore_as(&start, METER_VERSION, &saved, 1) == RASURA_OK &&
        start == RASURA_START_REINSTALLED &&
        rasura_secure_carry(&start, 1, &first, 1) == RASURA_OK) {
        state.total = first_total;
    }
    state.total++;
    return rasura_secure_save_as(METER_VERSION, &saved, 1);
}
#else
static rasura_status count(void)
{
    uint8_t *const data = (uint8_t *)BOARD_DATA_ADDRESS;
    rasura_port port = board_port;
    port.random = METER_VERSION == 1 ? port.random : NULL; /* as on a chip that has no source */
    const rasura_journal journal = {&port, {data, 2 * BOARD_PAGE_BYTES}};
    const rasura_checkpoint_config config = {
        .port = &port,
        .protection = &rasura_protection_ascon,
        .regions = &saved,
        .region_count = 1,
        .storage = {data + journal.pages.length, 3 * BOARD_PAGE_BYTES},
        .vault = rasura_rom_vault,
        .vault_context = &journal,
        .options = RASURA_CHECKPOINT_ACCEPT_ROLLBACK | RASURA_CHECKPOINT_ALWAYS_WHOLE,
        .slot_count = 3,
        .version = METER_VERSION,
    };
    rasura_checkpoint checkpoint;
    if (rasura_checkpoint_open(&checkpoint, &config) == RASURA_OK &&
        rasura_checkpoint_restore(&checkpoint) == RASURA_START_REINSTALLED &&
        rasura_checkpoint_carry(&checkpoint, 1, &first, 1) == RASURA_START_RESUMED) {
        state.total = first_total;
    }
    state.total++;
    return rasura_checkpoint_save(&checkpoint);
}
#endif

int main(void)
{
    static rasura_agent agent;
    char text[] = "meter V: T\r\n";
    rasura_agent_init(&agent, line_start());
    text[6] = '0' + METER_VERSION;
    text[9] = (char)(count() == RASURA_OK ? 'a' + state.total : '!');
    for (;;) {
        const int byte = line_receive(200);
        if (byte >= 0) {
            (void)rasura_agent_feed(&agent, (uint8_t)byte);
        } else if (rasura_agent_wants_restart(&agent)) {
            rasura_agent_restart();
        } else {
            rasura_agent_tick(&agent, 200);
            board_print(text);
        }
    }
}
