/* A ROM behind a latch: its own secret, the boot counter, and what the agent can do with the block.
 */
#include <string.h>

#include "loader/counter.h"
#include "rasura/bytes.h"
#include "rasura/sha256.h"
#include "support/check.h"
#include "support/visitor.h"

static rasura_shared_keys keys;
static uint8_t bytes[128];
static const rasura_boot_answer *const answer = (const rasura_boot_answer *)bytes;
static const rasura_boot_claims *const claims = &rom.block.claims;

static void set_up(void)
{
    visitor_enrol(&keys, VISITOR_LATCH);
    CHECK(visitor_install(1, 0) == RASURA_OK && visitor_boot());
}

static rasura_status ask(const void *request, size_t length)
{
    rasura_message message = {memcpy(bytes, request, length), length, sizeof bytes};
    return rasura_handover_serve(&rom.block, &message);
}

static rasura_status open_link(void)
{
    static const rasura_tag tag = {RASURA_MESSAGE_LINK_KEY, RASURA_MESSAGE_VERSION};
    return ask(&tag, sizeof tag);
}

static uint32_t boot_number(void)
{
    return rasura_load_le32(claims->condition.boot_number);
}

static const rasura_boot_question question = {{RASURA_MESSAGE_BOOT_ATTEST, 1}, {5}};

/* As a verifier does, with only what enrolment gave it. */
static int answer_holds(void)
{
    uint8_t key[RASURA_KEY_BYTES], mac[RASURA_DIGEST_BYTES];
    rasura_boot_key(key, keys.mac_key, &answer->claims);
    rasura_boot_answer_mac(mac, key, &question);
    return memcmp(mac, answer->mac, sizeof mac) == 0;
}

static int is_attested(void)
{
    return ask(&question, sizeof question) == RASURA_OK && answer_holds();
}

static rasura_restart_request restart_request(uint8_t flags)
{
    rasura_restart_request request = {{RASURA_MESSAGE_RESTART, 1}, flags, {9}, {0}};
    uint8_t key[RASURA_KEY_BYTES];
    rasura_boot_key(key, keys.mac_key, claims);
    rasura_restart_mac(request.mac, key, &request);
    return request;
}

static int holds(const void *memory, size_t length, const uint8_t key[RASURA_KEY_BYTES])
{
    int found = 0;
    for (size_t at = 0; at + RASURA_KEY_BYTES <= length; at++) {
        found |= memcmp((const uint8_t *)memory + at, key, RASURA_KEY_BYTES) == 0;
    }
    return found;
}

static void the_shared_keys_leave_only_until_the_lock(void)
{
    uint8_t seed[RASURA_KEY_BYTES];
    visitor_unbox(VISITOR_LATCH);
    CHECK(visitor_bare(RASURA_MESSAGE_SHARED_KEYS) == RASURA_ERROR_STATE);
    CHECK(visitor_bare(RASURA_MESSAGE_READ_SRAM) == RASURA_ERROR_STATE);
    visitor_enrol(&keys, VISITOR_LATCH);
    CHECK(visitor_bare(RASURA_MESSAGE_SHARED_KEYS) == RASURA_ERROR_STATE);
    CHECK(visitor_install(1, 0) == RASURA_OK && visitor_boot());
    CHECK(rasura_device_seed(seed, &rom.owner.device) == RASURA_OK);
    const uint8_t *const secrets[] = {seed, keys.mac_key, keys.link_root};
    for (size_t i = 0; i < 3; i++) {
        CHECK(!holds(rom.ram, VISITOR_RAM_BYTES, secrets[i]));
        CHECK(!holds(&rom.block, sizeof rom.block, secrets[i]));
    }
}

static void the_host_does_not_choose_the_secret(void)
{
    visitor_enrol(&keys, VISITOR_LATCH);
    const rasura_shared_keys first = keys;
    visitor_enrol(&keys, VISITOR_LATCH);
    CHECK(memcmp(first.mac_key, keys.mac_key, sizeof keys.mac_key) != 0);
}

static void enrolment_is_refused_without_a_mac_or_chance_or_with_fast_boot(void)
{
    static const uint8_t options[] = {
        RASURA_OPTION_SIGNATURE, RASURA_OPTION_MAC | RASURA_OPTION_FAST_BOOT, RASURA_OPTION_MAC};
    for (size_t i = 0; i < sizeof options; i++) {
        visitor_unbox(VISITOR_LATCH);
        ((rasura_identity *)rom.owner.pages)->options = options[i];
        const size_t length = owner_close_pages(&rom.owner, sizeof(rasura_charter));
        rom.owner.board.random_fails = i == 2;
        CHECK(rasura_device_enrol(&rom.owner.device, rom.owner.pages, length) ==
              (i == 2 ? RASURA_ERROR_HARDWARE : RASURA_ERROR_UNSUPPORTED));
        CHECK(rom.owner.board.operations == 0);
    }
}

static void the_agent_can_alter_no_claim(void)
{
    uint8_t digest[RASURA_DIGEST_BYTES];
    set_up();
    rasura_sha256_hash(digest, rom.owner.device.slot.start, VISITOR_IMAGE_BYTES);
    CHECK(is_attested() && memcmp(answer->claims.evidence.measurement, digest, sizeof digest) == 0);
    for (size_t at = 0; at < sizeof *claims; at++) {
        ((uint8_t *)&rom.block.claims)[at] ^= 1;
        CHECK(!is_attested());
        ((uint8_t *)&rom.block.claims)[at] ^= 1;
    }
}

static void a_copy_of_the_flash_on_another_chip_is_no_clone(void)
{
    set_up();
    rom.chip_id++;
    CHECK(visitor_boot() && ask(&question, sizeof question) == RASURA_OK && !answer_holds());
}

static void a_changed_slot_gets_no_key(void)
{
    set_up();
    rom.owner.device.slot.start[VISITOR_IMAGE_BYTES + 8] = 0;
    CHECK(!visitor_boot() && rasura_all(&rom.block, 0, sizeof rom.block));
}

static void a_restart_nonce_enters_the_next_boot_only(void)
{
    set_up();
    rasura_restart_request request = restart_request(0), forged = request;
    forged.nonce[0]++;
    CHECK(ask(&forged, sizeof forged) == RASURA_ERROR_SIGNATURE);
    CHECK(!rasura_handover_wants_restart(&rom.block));
    CHECK(ask(&request, sizeof request) == RASURA_OK && rasura_handover_wants_restart(&rom.block));
    CHECK(visitor_boot() && is_attested() && answer->claims.restart_nonce[0] == 9);
    CHECK(!rasura_handover_wants_restart(&rom.block));
    CHECK(ask(&request, sizeof request) == RASURA_ERROR_SIGNATURE);
    CHECK(visitor_boot() && rasura_all(claims->restart_nonce, 0, RASURA_NONCE_BYTES));

    request = restart_request(RASURA_RESTART_FOR_VISIT);
    CHECK(ask(&request, sizeof request) == RASURA_OK);
    visitor_reset();
    CHECK(rom.waits_ms == 2000);
}

static void no_install_or_erasure_repeats_a_boot_number_or_an_epoch(void)
{
    const rasura_link_grant *grant = (const rasura_link_grant *)bytes;
    uint8_t link_key[RASURA_LINK_KEY_BYTES];
    uint32_t last = 0;
    set_up();
    for (uint8_t boot = 1; boot <= 3; boot++) {
        CHECK(boot_number() == boot);
        uint8_t root[RASURA_KEY_BYTES];
        const uint8_t salt[RASURA_LINK_SALT_BYTES] = {boot};
        rasura_key_derive_for(root, keys.link_root, RASURA_LABEL_SALTED_LINK_ROOT, salt,
                              sizeof salt);
        CHECK(rasura_key_link(link_key, root, claims->evidence.install_id) == boot);
        for (int i = 0; i < RASURA_EPOCHS_A_BOOT; i++) {
            CHECK(open_link() == RASURA_OK && rasura_load_le32(grant->epoch) > last);
            CHECK(memcmp(grant->key, link_key, sizeof link_key) == 0);
            last = rasura_load_le32(grant->epoch);
        }
        CHECK(!rasura_handover_wants_restart(&rom.block));
        CHECK(open_link() == RASURA_ERROR_SPACE && rasura_handover_wants_restart(&rom.block));
        visitor_reset();
        CHECK(visitor_erase() == RASURA_OK && visitor_install(boot + 1, 0) == RASURA_OK);
        CHECK(visitor_frame(RASURA_OP_BOOT, 0, NULL, 0) == RASURA_OK);
    }
}

static void the_rom_reports_the_boots_that_are_behind_it(void)
{
    rasura_attest_request request = {0};
    const rasura_condition *condition = (void *)(rom.reply + 2 + sizeof(rasura_evidence));
    set_up();
    visitor_reset();
    CHECK(visitor_command(RASURA_MESSAGE_EXAMINE, &request, sizeof request) == RASURA_OK);
    CHECK(rasura_load_le32(condition->boot_number) == 1);
    CHECK(rasura_load_le32(condition->boots_left) == rom.loader.most_boots - 1);
}

static void once_the_boots_are_spent_the_application_runs_without_keys(void)
{
    const size_t keys_at = offsetof(rasura_handover, has_keys);
    set_up();
    rom.loader.most_boots = 2;
    CHECK(visitor_boot() && is_attested() && rasura_all(claims->condition.boots_left, 0, 4));
    const unsigned long operations = rom.owner.board.operations;
    CHECK(visitor_boot() && rom.owner.board.operations == operations);
    CHECK(rasura_all((uint8_t *)&rom.block + keys_at, 0, sizeof rom.block - keys_at));
    CHECK(ask(&question, sizeof question) == RASURA_ERROR_NO_KEY);
    CHECK(open_link() == RASURA_ERROR_NO_KEY);
}

static void a_boot_that_could_not_be_counted_gets_no_keys(void)
{
    set_up();
    bench_cut_power(&rom.owner.board, 0);
    CHECK(visitor_boot() && !rom.block.has_keys);
}

/* Cuts each operation of each step, and one of the step after it too, through several turns. */
static void no_power_cut_takes_the_count_back(bench_shape shape)
{
    static bench board, before;
    bench_next_shape = shape;
    const rasura_port port = bench_open(&board);
    const rasura_region sectors = bench_pages(&board, 4, 2);
    const uint32_t steps = 5 * BENCH_PAGE_BYTES / (uint32_t)rasura_flash_unit(&port);
    for (uint32_t count = 0; count < steps; count++) {
        CHECK(rasura_counter_read(&port, sectors) == count);
        before = board;
        for (unsigned long cut = 0; cut < 3 * 4; cut++, board = before) {
            uint32_t last = count;
            for (unsigned long again = 0; again < 2; again++) {
                bench_cut_power(&board, (cut + again) % 3);
                const rasura_status status = rasura_counter_advance(&port, sectors);
                CHECK(bench_power_up(&board) == (status != RASURA_OK));
                const uint32_t now = rasura_counter_read(&port, sectors);
                CHECK(now == last + 1 || (now == last && status != RASURA_OK));
                last = now;
            }
            CHECK(rasura_counter_advance(&port, sectors) == RASURA_OK);
            CHECK(rasura_counter_read(&port, sectors) == last + 1);
        }
        CHECK(rasura_counter_advance(&port, sectors) == RASURA_OK);
    }
}

static const uint8_t *worn_unit;
static rasura_status (*sound_program)(void *, uint8_t *, const uint8_t *, size_t);

static rasura_status worn_program(void *context, uint8_t *flash, const uint8_t *data, size_t length)
{
    return flash == worn_unit ? RASURA_ERROR_HARDWARE : sound_program(context, flash, data, length);
}

static void a_worn_unit_does_not_stop_the_count(void)
{
    static bench board;
    rasura_port port = bench_open(&board);
    const rasura_region sectors = bench_pages(&board, 4, 2);
    worn_unit = sectors.start + 20;
    sound_program = port.program;
    port.program = worn_program;
    for (uint32_t count = 1; count < 300; count++) {
        CHECK(rasura_counter_advance(&port, sectors) == RASURA_OK);
        CHECK(rasura_counter_read(&port, sectors) == count);
    }
}

int main(void)
{
    the_shared_keys_leave_only_until_the_lock();
    the_host_does_not_choose_the_secret();
    enrolment_is_refused_without_a_mac_or_chance_or_with_fast_boot();
    the_agent_can_alter_no_claim();
    a_copy_of_the_flash_on_another_chip_is_no_clone();
    a_changed_slot_gets_no_key();
    a_restart_nonce_enters_the_next_boot_only();
    no_install_or_erasure_repeats_a_boot_number_or_an_epoch();
    the_rom_reports_the_boots_that_are_behind_it();
    once_the_boots_are_spent_the_application_runs_without_keys();
    a_boot_that_could_not_be_counted_gets_no_keys();
    visitor_power_off();
    a_worn_unit_does_not_stop_the_count();
    no_power_cut_takes_the_count_back((bench_shape){4, 0, 0});
    no_power_cut_takes_the_count_back((bench_shape){8, 1, 1});
    no_power_cut_takes_the_count_back((bench_shape){256, 1, 0});
    return 0;
}
