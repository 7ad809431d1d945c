/* Histories of writes, power cuts and damage to flash. */
#include <string.h>

#include "../support/bench.h"
#include "base/internal.h"
#include "fuzz.h"
#include "rasura/checkpoint.h"

enum {
    KINDS = 3,
    STEPS = 32,
    MOST_RECORD = 64,
    SLOT_PAGES = 2,
    STORAGE_BYTES = 2 * SLOT_PAGES * BENCH_PAGE_BYTES
};

static bench board;
static rasura_port port;
static rasura_journal journal;

static void set_up(void)
{
    port = bench_open(&board);
    journal = (rasura_journal){&port, bench_pages(&board, 0, 2)};
}

static void perhaps_cut_power(tape *from, size_t within)
{
    if (tape_below(from, 4) == 3) {
        bench_cut_power(&board, tape_below(from, within));
    }
}

/* Once flash is damaged, the library cannot know which words are blank. */
static rasura_status program_anywhere(void *context, uint8_t *flash, const uint8_t *data,
                                      size_t length)
{
    (void)context;
    CHECK(flash >= (uint8_t *)board.flash && flash + length <= (uint8_t *)board.spent);
    for (size_t i = 0; i < length; i++) {
        flash[i] &= data[i];
    }
    return board.powered ? RASURA_OK : RASURA_ERROR_HARDWARE;
}

static size_t record_bytes(size_t kind)
{
    return (size_t)MOST_RECORD >> 2 * (kind - 1);
}

/* Returns the step that wrote the live record, or 0. A record repeats that number in every byte. */
static uint8_t live_step(size_t kind)
{
    uint8_t record[MOST_RECORD];
    RASURA_IGNORE(
        rasura_journal_read(record, record_bytes(kind), &journal, (rasura_record_kind)kind));
    CHECK(rasura_all(record, record[0], record_bytes(kind)));
    return record[0];
}

/* A cut leaves the old record or the new. Damage may bring back an older one, but invents none. */
int fuzz_journal(tape *from)
{
    uint8_t live[KINDS + 1] = {0}, record[MOST_RECORD];
    size_t kind_at[STEPS + 1] = {0};
    int intact = 1;
    set_up();
    for (size_t step = 1, last = 1 + tape_below(from, STEPS); step <= last; step++) {
        const size_t kind = kind_at[step] = 1 + tape_below(from, KINDS);
        memset(record, (int)step, sizeof record);
        perhaps_cut_power(from, 40);
        const rasura_status status =
            rasura_journal_write(&journal, (rasura_record_kind)kind, record, record_bytes(kind));
        const int was_cut = bench_power_up(&board);
        CHECK(was_cut || status == RASURA_OK);
        if (tape_below(from, 8) == 7 &&
            tape_edit(from, journal.pages.start, journal.pages.length)) {
            port.program = program_anywhere;
            intact = 0;
        }
        for (size_t each = 1; each <= KINDS; each++) {
            const uint8_t found = live_step(each);
            CHECK(found == 0 || (found <= step && kind_at[found] == each));
            CHECK(!intact || found == step || (found == live[each] && (each != kind || was_cut)));
            live[each] = found;
        }
    }
    return intact;
}

/* A hostile application gets no epoch twice under one key, no earlier install's key or mark as its
 * own, no write that goes uncounted, and no hold on other records. */
int fuzz_vault(tape *from)
{
    static const uint8_t neighbour[8] = {1, 2, 3};
    uint8_t install_id[16] = {1}, found[sizeof neighbour];
    const rasura_vault_store store = {.journal = &journal, .install_id = install_id};
    rasura_vault_state last = {0};
    rasura_status status = RASURA_OK;
    unsigned writes = 0;
    set_up();
    CHECK(rasura_journal_write(&journal, RASURA_RECORD_INSTALL, neighbour, sizeof neighbour) ==
          RASURA_OK);
    for (size_t left = 1 + tape_below(from, 2 * STEPS); left; left--) {
        const rasura_vault_request request = (rasura_vault_request)tape_below(from, 5);
        const size_t event = tape_below(from, 64);
        rasura_vault_state state;
        seeded_bytes((uint8_t *)&state, sizeof state);
        if (event == 63) {
            install_id[0]++;
        } else if (event == 62) { /* a log that cannot be read */
            CHECK(rasura_journal_write(&journal, RASURA_RECORD_CHECKPOINT_LOG, found, 0) ==
                  RASURA_OK);
        }
        perhaps_cut_power(from, 24);
        status = rasura_vault_in_journal(&store, request, &state);
        (void)bench_power_up(&board);
        CHECK(rasura_journal_read(found, sizeof found, &journal, RASURA_RECORD_INSTALL) ==
              RASURA_OK);
        CHECK(memcmp(found, neighbour, sizeof found) == 0);
        if (status != RASURA_OK) {
            CHECK(rasura_all(state.key, 0, sizeof state.key));
            continue;
        }
        if (request == RASURA_VAULT_BEFORE) {
            CHECK(state.install_id[0] < install_id[0]);
            continue;
        }
        CHECK(memcmp(state.install_id, install_id, sizeof install_id) == 0);
        if (memcmp(state.key, last.key, sizeof state.key) == 0) {
            CHECK(state.install_id[0] == last.install_id[0]);
            CHECK(load_le32(state.epoch) >=
                  load_le32(last.epoch) + (request == RASURA_VAULT_NEW_EPOCH));
            writes += request != RASURA_VAULT_READ;
            CHECK(writes <= load_le32(state.writes));
        } else {
            CHECK(request != RASURA_VAULT_READ || load_le32(state.mark.length) == 0);
            writes = request != RASURA_VAULT_READ;
        }
        last = state;
    }
    return status == RASURA_OK;
}

/* Edits checkpoint storage, or puts back part of what it held earlier. */
static int attack(tape *from, uint8_t *storage, uint8_t earlier[STORAGE_BYTES])
{
    switch (tape_below(from, 8)) {
    case 4:
    case 5:
        memcpy(earlier, storage, STORAGE_BYTES);
        return 0;
    case 6: {
        const size_t to = 16 * tape_below(from, STORAGE_BYTES / 16);
        const size_t source = (to + tape_below(from, 2) * STORAGE_BYTES / 2) % STORAGE_BYTES;
        memcpy(storage + to, earlier + source, STORAGE_BYTES - (to > source ? to : source));
        return 1;
    }
    case 7:
        return tape_edit(from, storage + tape_below(from, 2) * STORAGE_BYTES / 2,
                         STORAGE_BYTES / 2);
    default:
        return 0;
    }
}

/* Only the newest save is ever resumed, it always is unless attacked, and a refusal loads nothing.
 */
int fuzz_checkpoint(tape *from)
{
    static const uint8_t install_id[16] = {1};
    static uint8_t earlier[STORAGE_BYTES];
    uint8_t state[300] = {0}, saved[sizeof state] = {0}, tried[sizeof state];
    const rasura_saved_region regions[] = {{state, 261, 0}, {state + 261, 39, 1}};
    const rasura_vault_store store = {.journal = &journal, .install_id = install_id};
    const rasura_checkpoint_config config = {
        .port = &port,
        .protection =
            tape_byte(from) % 4 == 3 ? &rasura_protection_aes128_gcm : &rasura_protection_ascon,
        .regions = regions,
        .region_count = 2,
        .storage = bench_pages(&board, 2, 2 * SLOT_PAGES),
        .vault = rasura_vault_in_journal,
        .vault_context = &store,
    };
    rasura_checkpoint checkpoint;
    int resumed = 0, attacked = 0, has_saved = 0;
    set_up();
    memset(earlier, RASURA_ERASED, sizeof earlier);
    CHECK(rasura_checkpoint_open(&checkpoint, &config) == RASURA_OK);
    for (size_t left = 1 + tape_below(from, 10); left; left--) {
        state[tape_below(from, sizeof state)] = (uint8_t)left;
        memcpy(tried, state, sizeof state);
        perhaps_cut_power(from, 130);
        if (rasura_checkpoint_save(&checkpoint) == RASURA_OK) {
            memcpy(saved, state, sizeof state);
            has_saved = 1;
        }
        (void)bench_power_up(&board);
        if (attack(from, config.storage.start, earlier)) {
            port.program = program_anywhere;
            attacked = 1;
        }
        memset(state, 0, sizeof state);
        CHECK(rasura_checkpoint_open(&checkpoint, &config) == RASURA_OK);
        resumed = rasura_checkpoint_restore(&checkpoint) == RASURA_START_RESUMED;
        if (resumed) {
            CHECK(!memcmp(state, saved, sizeof state) || !memcmp(state, tried, sizeof state));
            memcpy(saved, state, sizeof state);
        } else {
            CHECK((attacked || !has_saved) && rasura_all(state, 0, sizeof state));
        }
    }
    return resumed;
}
