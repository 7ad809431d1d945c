/* A sensor with no battery. It keeps a running total across power failures, and sends it to the
 * gateway in a sealed reading after every 1000 samples. docs/data.md builds and runs it. */
#include "board.h"
#include "drivers.h"
#include "harvest.h"
#include "telemetry.h"

enum {
    STATE_VERSION = 1, /* raise it when `state` changes, and convert the old one in `resume` */
    SAMPLES_A_READING = 1000,
    BLOCK_CYCLES = 18000,     /* Ascon on one block of a checkpoint, on a Cortex-M0+, rounded up */
    SENDING_MILLIVOLTS = 200, /* the most that one reading takes from the capacitor */
    SLOTS = BOARD_DATA_LENGTH / BOARD_PAGE_BYTES /* each start reads one, and all share the wear */
};

/* Everything that must survive. It is also the reading: two little-endian numbers. */
static struct {
    uint32_t samples;
    uint32_t total;
} state;

/* None of this is saved. A link's counters must never be: each start opens a new epoch. */
static rasura_checkpoint checkpoint;
static rasura_agent agent;
static rasura_telemetry telemetry;

static const rasura_saved_region saved = {&state, sizeof state, 0};
static const rasura_checkpoint_config config = {
    .port = &board_port,
    .protection = &rasura_protection_ascon,
    .regions = &saved,
    .region_count = 1,
    .storage = BOARD_DATA,
    .vault = rasura_rom_vault,
    .slot_count = SLOTS,
    .version = STATE_VERSION,
};

/* Put your sensor here. This one is slow, and counts from 0 to 99. */
static uint32_t sample(void)
{
    for (volatile unsigned settling = 0; settling < 200; settling++) {
    }
    return state.samples % 100;
}

static void ignore_command(const uint8_t *command, size_t length)
{
    (void)command, (void)length;
}

/* Returns the voltage at which work must stop, or 0 on a steady supply. */
static uint32_t last_moment(void)
{
    const rasura_energy_costs costs = board_energy_costs(BLOCK_CYCLES);
    const rasura_supply supply = board_supply();
    uint16_t millivolts = 0;
    if (supply.microfarads &&
        rasura_checkpoint_last_moment(&millivolts, &checkpoint, &costs, &supply) != RASURA_OK) {
        board_print("sensor: too little charge to work\r\n");
    }
    return millivolts ? millivolts + (uint32_t)SENDING_MILLIVOLTS : 0;
}

static void work_until(uint32_t millivolts)
{
    while (board_supply().millivolts > millivolts) {
        state.total += sample();
        board_report_progress(++state.samples);
        if (state.samples % SAMPLES_A_READING == 0 &&
            rasura_telemetry_send(&telemetry, &state, sizeof state) != RASURA_OK) {
            board_print("sensor: no link key\r\n");
        }
        for (int byte; (byte = board_port.receive(board_port.context, 0)) >= 0;) {
            rasura_telemetry_feed(&telemetry, (uint8_t)byte);
        }
    }
}

/* After an install, the total goes on from the last release's save. */
static rasura_start resume(void)
{
    const rasura_start start = rasura_checkpoint_restore(&checkpoint);
    return start == RASURA_START_REINSTALLED
               ? rasura_checkpoint_carry(&checkpoint, STATE_VERSION, &saved, 1)
               : start;
}

int main(void)
{
    board_start();
    rasura_agent_init(&agent, &board_port);
    rasura_telemetry_init(&telemetry, &agent, ignore_command);
    if (rasura_checkpoint_open(&checkpoint, &config) != RASURA_OK) {
        return 1;
    }
    rasura_start start = resume();
    if (start != RASURA_START_RESUMED) {
        board_print("sensor: cold start: ");
        board_print(rasura_start_text(start));
        board_print("\r\n");
    }
    while (rasura_checkpoint_prepare(&checkpoint) == RASURA_OK) {
        uint32_t low = last_moment();
        work_until(low);
        if (rasura_checkpoint_save(&checkpoint) != RASURA_OK) {
            break;
        }
        /* Usually the power fails here. */
        while (board_supply().millivolts < low + SENDING_MILLIVOLTS) {
        }
    }
    /* Its agent stays, so that an attestation can still say what is wrong. */
    board_print("sensor: cannot save\r\n");
    for (;;) {
        const int byte = board_port.receive(board_port.context, UINT16_MAX);
        if (byte >= 0) {
            rasura_telemetry_feed(&telemetry, (uint8_t)byte);
        }
    }
}
