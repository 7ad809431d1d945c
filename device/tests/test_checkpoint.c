#include "rasura/checkpoint.h"

#include <string.h>

#include "rasura/aes.h"
#include "support/bench.h"
#include "support/check.h"

enum {
    SLOT_PAGES = 4,
    SLOT_BYTES = SLOT_PAGES * BENCH_PAGE_BYTES,
    FRONT_BYTES = 48,
    NONCE_AT = 20,
    WHOLE_BYTES = FRONT_BYTES + 608 + 160 + 16,
    CHANGE_BYTES = FRONT_BYTES + 128 + 16
};

typedef struct memory {
    uint8_t secret[601];
    uint8_t shown[150];
} memory;

static bench board;
static rasura_port port;
static rasura_journal journal;
static uint8_t install_id[16];
static rasura_vault_store store;
static memory state;
static const rasura_saved_region regions[] = {{state.secret, sizeof state.secret, 0},
                                              {state.shown, sizeof state.shown, 1}};
static rasura_checkpoint_config config;
static rasura_checkpoint checkpoint;

/* Every nonce that has reached flash since `set_up`. */
static uint8_t nonces[4096][12];
static size_t nonce_count;
static rasura_status (*program)(void *, uint8_t *, const uint8_t *, size_t);

static rasura_status program_and_watch(void *context, uint8_t *flash, const uint8_t *data,
                                       size_t length)
{
    if (board.powered && flash >= config.storage.start && length == FRONT_BYTES) {
        for (size_t i = 0; i < nonce_count; i++) {
            CHECK(memcmp(nonces[i], data + NONCE_AT, 12) != 0);
        }
        CHECK(nonce_count < sizeof nonces / sizeof *nonces);
        memcpy(nonces[nonce_count++], data + NONCE_AT, 12);
    }
    return program(context, flash, data, length);
}

static void aes128_block(void *context, uint8_t block[16], const uint8_t key[16])
{
    rasura_aes aes;
    (void)context;
    rasura_aes128_init(&aes, key);
    rasura_aes_encrypt(&aes, block, 1);
}

static void set_up(const rasura_protection *protection)
{
    port = bench_open(&board);
    program = port.program;
    port.program = program_and_watch;
    port.aes128_block = aes128_block;
    nonce_count = 0;
    journal = (rasura_journal){&port, bench_pages(&board, 0, 2)};
    seeded_bytes(install_id, sizeof install_id);
    store = (rasura_vault_store){.journal = &journal, .install_id = install_id};
    config = (rasura_checkpoint_config){&port,
                                        protection,
                                        regions,
                                        2,
                                        bench_pages(&board, 2, 2 * SLOT_PAGES),
                                        rasura_vault_in_journal,
                                        &store,
                                        0,
                                        2,
                                        0};
}

static rasura_start boot(void)
{
    static const memory cold;
    (void)bench_power_up(&board);
    state = cold;
    CHECK(rasura_checkpoint_open(&checkpoint, &config) == RASURA_OK);
    rasura_start start = rasura_checkpoint_restore(&checkpoint);
    CHECK(start == RASURA_START_RESUMED || memcmp(&state, &cold, sizeof cold) == 0);
    return start;
}

static uint8_t *slot(int idle)
{
    return config.storage.start + (checkpoint.vault.mark.slot ^ idle) * SLOT_BYTES;
}

static void save_everything(void)
{
    seeded_bytes((uint8_t *)&state, sizeof state);
    config.options |= RASURA_CHECKPOINT_ALWAYS_WHOLE;
    CHECK(rasura_checkpoint_save(&checkpoint) == RASURA_OK);
    config.options &= ~(unsigned)RASURA_CHECKPOINT_ALWAYS_WHOLE;
}

static void save_one_change(void)
{
    state.secret[3]++;
    CHECK(rasura_checkpoint_save(&checkpoint) == RASURA_OK);
}

/* Each run changes some bytes and saves, with power cut at a seeded flash operation. */
static void any_cut_leaves_the_old_state_or_the_new(const rasura_protection *protection, int runs)
{
    set_up(protection);
    CHECK(boot() == RASURA_START_NOTHING_SAVED);
    save_everything();
    int cuts = 0;
    for (int run = 0; run < runs; run++) {
        const memory before = state;
        for (uint32_t changes = seeded_word() % 5; changes; changes--) {
            ((uint8_t *)&state)[seeded_word() % sizeof state] ^= 0x55;
        }
        const memory after = state;
        bench_cut_power(&board, seeded_word() % (run % 2 ? 30 : 260));
        int saved = (run % 3 || rasura_checkpoint_prepare(&checkpoint) == RASURA_OK) &&
                    rasura_checkpoint_save(&checkpoint) == RASURA_OK;
        cuts += !board.powered;
        CHECK(saved == board.powered);
        CHECK(boot() == RASURA_START_RESUMED);
        CHECK(!memcmp(&state, &after, sizeof state) ||
              (!saved && !memcmp(&state, &before, sizeof state)));
    }
    CHECK(cuts > runs / 4 && cuts < runs);
    CHECK(bench_holds(&board, state.shown, 8));
    CHECK(bench_holds(&board, state.secret, 8) == (protection == &rasura_protection_secure_memory));
}

static void only_changed_blocks_are_written(void)
{
    set_up(&rasura_protection_ascon);
    CHECK(boot() == RASURA_START_NOTHING_SAVED);
    save_everything();
    unsigned long before = board.operations;
    CHECK(rasura_checkpoint_save(&checkpoint) == RASURA_OK);
    CHECK(board.operations == before);
    save_one_change();
    CHECK(board.operations - before == CHANGE_BYTES / 4 + 1); /* and the mark */

    CHECK(rasura_checkpoint_forget(&checkpoint) == RASURA_OK);
    CHECK(boot() == RASURA_START_NOTHING_SAVED);
}

static void no_changed_bit_is_accepted(const rasura_protection *protection)
{
    set_up(protection);
    CHECK(boot() == RASURA_START_NOTHING_SAVED);
    save_everything();
    save_one_change();
    uint8_t *saved = slot(0);
    for (size_t at = 0; at < WHOLE_BYTES + CHANGE_BYTES; at++) {
        uint8_t bit = (uint8_t)(1 << seeded_word() % 8);
        saved[at] ^= bit;
        CHECK(boot() > RASURA_START_REINSTALLED);
        saved[at] ^= bit;
    }
    CHECK(boot() == RASURA_START_RESUMED);
}

static void each_attack_is_refused_with_its_cause(void)
{
    static uint8_t foreign[SLOT_BYTES], older[SLOT_BYTES], newest[SLOT_BYTES];
    set_up(&rasura_protection_ascon);
    CHECK(boot() == RASURA_START_NOTHING_SAVED);
    save_everything();
    memcpy(foreign, slot(0), SLOT_BYTES);

    set_up(&rasura_protection_ascon);
    CHECK(boot() == RASURA_START_NOTHING_SAVED);
    save_everything();
    save_one_change();
    memcpy(older, slot(0), SLOT_BYTES);
    save_everything();
    save_everything();
    save_one_change();
    memcpy(newest, slot(0), SLOT_BYTES);

    memcpy(slot(0), foreign, SLOT_BYTES);
    CHECK(boot() == RASURA_START_FOREIGN);
    memcpy(slot(0), older, SLOT_BYTES);
    CHECK(boot() == RASURA_START_ROLLED_BACK);
    memcpy(slot(0) + WHOLE_BYTES, newest + WHOLE_BYTES, CHANGE_BYTES);
    CHECK(boot() == RASURA_START_SPLICED);
    memcpy(slot(0), slot(1), SLOT_BYTES);
    CHECK(boot() == RASURA_START_SWAPPED);
    memset(slot(0), 0xff, SLOT_BYTES);
    CHECK(boot() == RASURA_START_ERASED);
    memcpy(slot(0), newest, WHOLE_BYTES);
    CHECK(boot() == RASURA_START_ROLLED_BACK);
    memcpy(slot(0), newest, SLOT_BYTES);
    memcpy(slot(0) + 400, older + 400, 128);
    CHECK(boot() == RASURA_START_ALTERED);

    memcpy(slot(0), newest, SLOT_BYTES);
    config.region_count = 1;
    CHECK(boot() == RASURA_START_OTHER_LAYOUT);
    config.region_count = 2;
    CHECK(boot() == RASURA_START_RESUMED);
    install_id[15] ^= 1;
    CHECK(boot() == RASURA_START_REINSTALLED);
    install_id[15] ^= 2; /* nor does the one after that get it */
    CHECK(boot() == RASURA_START_REINSTALLED);
    save_one_change();
    CHECK(boot() == RASURA_START_RESUMED);
}

static void (*read_flash)(void *, uint8_t *, const uint8_t *, size_t);
static int reads_of_the_last_block;

static void read_and_race(void *context, uint8_t *out, const uint8_t *flash, size_t length)
{
    read_flash(context, out, flash, length);
    if (flash + length == slot(0) + WHOLE_BYTES - 16 && reads_of_the_last_block++) {
        out[0] ^= 1;
    }
}

static void a_change_between_check_and_load_leaves_zeros(void)
{
    set_up(&rasura_protection_ascon);
    CHECK(boot() == RASURA_START_NOTHING_SAVED);
    save_everything();
    read_flash = port.read;
    port.read = read_and_race;
    CHECK(boot() == RASURA_START_RACED);
}

static void an_untrusted_vault_needs_consent_and_repeats_no_nonce(void)
{
    static const uint8_t key[32] = {1, 2, 3, 4, 5, 6, 7, 8, 9};
    static bench earlier;
    set_up(&rasura_protection_ascon);
    store.provisioned_key = key;
    CHECK(rasura_checkpoint_open(&checkpoint, &config) == RASURA_ERROR_STATE);
    CHECK(rasura_checkpoint_save(&checkpoint) == RASURA_ERROR_STATE);
    config.options = RASURA_CHECKPOINT_ACCEPT_ROLLBACK;
    CHECK(boot() == RASURA_START_NOTHING_SAVED);
    save_everything();
    earlier = board;
    for (int rollbacks = 0; rollbacks < 20; rollbacks++) {
        board = earlier;
        CHECK(boot() == RASURA_START_RESUMED);
        save_one_change();
    }
    CHECK(nonce_count == 21 && !bench_holds(&board, key, 8));
    CHECK(boot() == RASURA_START_RESUMED);
    board.random_fails = 1;
    state.secret[0]++;
    CHECK(rasura_checkpoint_save(&checkpoint) != RASURA_OK && nonce_count == 21);
}

static void bad_configurations_are_refused(void)
{
    rasura_saved_region region = {&checkpoint, sizeof checkpoint, 0};
    set_up(&rasura_protection_aes256_gcm_engine);
    CHECK(boot() == RASURA_START_NOTHING_SAVED);
    CHECK(rasura_checkpoint_save(&checkpoint) == RASURA_ERROR_UNSUPPORTED);
    config.storage.length = 2 * BENCH_PAGE_BYTES;
    CHECK(rasura_checkpoint_open(&checkpoint, &config) == RASURA_ERROR_SPACE);
    config.storage.length = 7 * BENCH_PAGE_BYTES;
    CHECK(rasura_checkpoint_open(&checkpoint, &config) == RASURA_ERROR_MALFORMED);
    config.storage.length = 8 * BENCH_PAGE_BYTES;
    config.regions = &region;
    config.region_count = 1;
    CHECK(rasura_checkpoint_open(&checkpoint, &config) == RASURA_ERROR_MALFORMED);
}

static void the_last_moment_leaves_enough_for_a_save(void)
{
    const rasura_energy_costs costs = {.write_word = 1000};
    rasura_supply supply = {100, 3300, 1800};
    uint16_t millivolts;
    set_up(&rasura_protection_ascon);
    CHECK(boot() == RASURA_START_NOTHING_SAVED);
    /* 208 words take 208 uJ, which 100 uF give between 2.7203 V and 1.8 V. */
    CHECK(rasura_checkpoint_last_moment(&millivolts, &checkpoint, &costs, &supply) == RASURA_OK);
    CHECK(millivolts == 2721);
    supply.microfarads = 50;
    CHECK(rasura_checkpoint_last_moment(&millivolts, &checkpoint, &costs, &supply) ==
          RASURA_ERROR_SPACE);
}

int main(void)
{
    any_cut_leaves_the_old_state_or_the_new(&rasura_protection_ascon, 2000);
    any_cut_leaves_the_old_state_or_the_new(&rasura_protection_aes128_gcm, 100);
    any_cut_leaves_the_old_state_or_the_new(&rasura_protection_aes256_gcm, 100);
    any_cut_leaves_the_old_state_or_the_new(&rasura_protection_secure_memory, 100);
    any_cut_leaves_the_old_state_or_the_new(&rasura_protection_aes128_ccm_engine, 100);
    only_changed_blocks_are_written();
    no_changed_bit_is_accepted(&rasura_protection_ascon);
    no_changed_bit_is_accepted(&rasura_protection_aes128_gcm);
    no_changed_bit_is_accepted(&rasura_protection_aes128_ccm_engine);
    each_attack_is_refused_with_its_cause();
    a_change_between_check_and_load_leaves_zeros();
    an_untrusted_vault_needs_consent_and_repeats_no_nonce();
    bad_configurations_are_refused();
    the_last_moment_leaves_enough_for_a_save();
    return 0;
}
