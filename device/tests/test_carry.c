/* A meter's total across installs, trials and reverts. Its second version adds a variable. */
#include "rasura/checkpoint.h"
#include "support/bench.h"
#include "support/check.h"

typedef struct first {
    uint32_t total;
} first;

typedef struct second {
    uint32_t peak;
    uint32_t total;
} second;

static bench board;
static rasura_port port;
static rasura_journal journal;
static uint8_t install_id[16], before_id[16];
static rasura_vault_store store;
static rasura_checkpoint_config config;
static rasura_checkpoint checkpoint;
static first one;
static second two;
static const rasura_saved_region regions[] = {{&one, sizeof one, 0}, {&two, sizeof two, 0}};

static void install(uint8_t id, uint32_t version, int is_on_trial)
{
    before_id[0] = install_id[0];
    install_id[0] = id;
    store.is_on_trial = (uint8_t)is_on_trial;
    config.version = version;
    config.regions = &regions[version - 1];
}

static uint32_t *total(void)
{
    return config.version == 1 ? &one.total : &two.total;
}

/* Returns the total that the meter starts with. */
static uint32_t start(void)
{
    first elsewhere;
    const rasura_saved_region old = {&elsewhere, sizeof elsewhere, 0};
    *total() = 0;
    if (rasura_checkpoint_open(&checkpoint, &config) == RASURA_OK &&
        rasura_checkpoint_restore(&checkpoint) == RASURA_START_REINSTALLED &&
        rasura_checkpoint_carry(&checkpoint, 1, &old, 1) == RASURA_START_RESUMED) {
        *total() = elsewhere.total;
    }
    return *total();
}

static rasura_status count(unsigned saves)
{
    rasura_status status = RASURA_OK;
    while (saves-- && status == RASURA_OK) {
        ++*total();
        status = rasura_checkpoint_save(&checkpoint);
    }
    return status;
}

static void set_up(uint8_t slots)
{
    port = bench_open(&board);
    journal = (rasura_journal){&port, bench_pages(&board, 0, 2)};
    store =
        (rasura_vault_store){.journal = &journal, .install_id = install_id, .before_id = before_id};
    config = (rasura_checkpoint_config){.port = &port,
                                        .protection = &rasura_protection_ascon,
                                        .region_count = 1,
                                        .storage = bench_pages(&board, 2, slots),
                                        .vault = rasura_vault_in_journal,
                                        .vault_context = &store,
                                        .slot_count = slots};
    install_id[0] = 0;
    install(1, 1, 0);
    CHECK(start() == 0 && count(10) == RASURA_OK);
}

static void no_cut_in_an_update_or_its_revert_loses_the_total(void)
{
    for (unsigned long at = 0, was_cut = 1; was_cut; at++) {
        set_up(3);
        bench_cut_power(&board, at);
        install(2, 2, 1);
        (void)start();
        (void)count(20);
        if (!board.powered) {
            (void)bench_power_up(&board);
            CHECK(start() >= 10 && count(1) == RASURA_OK);
            install(1, 1, 0);
        } else {
            install(1, 1, 0);
            (void)start();
            was_cut = (unsigned long)bench_power_up(&board);
        }
        CHECK(start() == 10 && count(20) == RASURA_OK && start() == 30);
    }
}

static void two_slots_make_a_trial_wait_for_its_confirmation(void)
{
    set_up(2);
    install(2, 2, 1);
    CHECK(start() == 10 && count(20) == RASURA_ERROR_BUSY);
    CHECK(rasura_checkpoint_prepare(&checkpoint) == RASURA_OK);
    store.is_on_trial = 0;
    const uint32_t reached = *total();
    CHECK(reached > 11 && count(20) == RASURA_OK && start() == reached + 20);
}

static void a_failed_trial_is_passed_over(void)
{
    set_up(3);
    install(2, 2, 1);
    CHECK(start() == 10 && count(20) == RASURA_OK);
    install(1, 1, 0);
    install(3, 2, 1);
    CHECK(start() == 10);
}

static void a_save_is_carried_only_by_its_version_and_only_until_the_next(void)
{
    set_up(3);
    install(2, 2, 0);
    CHECK(start() == 10);
    CHECK(rasura_checkpoint_carry(&checkpoint, 2, regions, 1) == RASURA_START_OTHER_LAYOUT);
    CHECK(rasura_checkpoint_carry(&checkpoint, 1, regions + 1, 1) == RASURA_START_OTHER_LAYOUT);
    CHECK(count(1) == RASURA_OK);
    config.storage.start[checkpoint.vault.mark.slot * BENCH_PAGE_BYTES + 50] ^= 1;
    CHECK(start() == 0);
    CHECK(rasura_checkpoint_carry(&checkpoint, 1, regions, 1) == RASURA_START_NOTHING_SAVED);
    CHECK(rasura_vault_in_journal(&store, RASURA_VAULT_BEFORE, &checkpoint.vault) ==
          RASURA_ERROR_NOT_FOUND);
}

static void a_forgotten_save_stays_forgotten(void)
{
    set_up(3);
    install(2, 2, 1);
    (void)start();
    install(1, 1, 0);
    CHECK(start() == 10 && rasura_checkpoint_forget(&checkpoint) == RASURA_OK);
    install(3, 2, 1);
    CHECK(start() == 0);
    install(1, 1, 0);
    CHECK(start() == 0);
}

static void a_vault_that_can_be_put_back_needs_randomness(void)
{
    static const uint8_t key[32] = {1};
    set_up(2);
    store.provisioned_key = key;
    config.options = RASURA_CHECKPOINT_ACCEPT_ROLLBACK;
    port.random = NULL;
    CHECK(rasura_checkpoint_open(&checkpoint, &config) == RASURA_ERROR_UNSUPPORTED);
}

int main(void)
{
    no_cut_in_an_update_or_its_revert_loses_the_total();
    two_slots_make_a_trial_wait_for_its_confirmation();
    a_failed_trial_is_passed_over();
    a_save_is_carried_only_by_its_version_and_only_until_the_next();
    a_forgotten_save_stays_forgotten();
    a_vault_that_can_be_put_back_needs_randomness();
    return 0;
}
