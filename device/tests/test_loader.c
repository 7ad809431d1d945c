/* The ROM's state machine, over its line and through its entry point. */
#include <string.h>

#include "rasura/bytes.h"
#include "rasura/hmac.h"
#include "support/check.h"
#include "support/visitor.h"

static const rasura_hello *const hello = (const rasura_hello *)rom.reply;

static void set_up(void)
{
    visitor_enrol(NULL, VISITOR_PUF);
    CHECK(visitor_install(1, 0) == RASURA_OK);
}

static int32_t call(rasura_message_type type, size_t length)
{
    rom.ram[0] = (uint8_t)type;
    rom.ram[1] = RASURA_MESSAGE_VERSION;
    return rasura_loader_call(&rom.loader, rom.ram, length, VISITOR_RAM_BYTES);
}

static uint8_t marks(void)
{
    rasura_attest_request request = {0};
    visitor_reset();
    CHECK(visitor_command(RASURA_MESSAGE_EXAMINE, &request, sizeof request) == RASURA_OK);
    return ((const rasura_condition *)(rom.reply + 2 + sizeof(rasura_evidence)))->marks;
}

static void a_device_with_nothing_to_run_stays_for_good(void)
{
    visitor_unbox(VISITOR_PUF);
    for (int i = 0; i < 5; i++) {
        visitor_silence();
    }
    CHECK(!rom.has_left && visitor_frame(RASURA_OP_BOOT, 0, NULL, 0) == RASURA_ERROR_NOT_FOUND);
    CHECK(visitor_bare(RASURA_MESSAGE_HELLO) == RASURA_OK && rom.reply_length == sizeof *hello);
    CHECK(hello->enrolment == RASURA_BLANK && rasura_load_le32(hello->max_baud) == 1000000);
    CHECK(rasura_load_le32(hello->abilities) & RASURA_CAN_RAISE_BAUD);
    CHECK(!(rasura_load_le32(hello->abilities) & RASURA_CAN_ATTEST_BOOT));
}

static void a_silent_line_costs_one_short_wait_and_no_ram(void)
{
    set_up();
    memset(rom.ram, 7, VISITOR_RAM_BYTES);
    visitor_reset();
    CHECK(rom.waits_ms == VISITOR_KNOCK_MS);
    visitor_silence();
    CHECK(rom.waits_ms == 0);
    visitor_silence();
    CHECK(rom.has_left && rasura_all(rom.ram, 7, VISITOR_RAM_BYTES));
}

static void a_stirring_line_is_given_longer_but_not_for_ever(void)
{
    static const uint8_t noise[200];
    set_up();
    visitor_reset();
    visitor_bytes(noise, 1);
    CHECK(rom.waits_ms == 100 && !rom.has_left);
    visitor_bytes(noise, sizeof noise);
    CHECK(rom.has_left);
}

static void a_knock_during_the_hash_is_heard_and_a_visit_leaves_ram_zeroed(void)
{
    set_up();
    visitor_reset();
    visitor_silence();
    memset(rom.bank, 7, VISITOR_BANK_BYTES);
    CHECK(visitor_bare(RASURA_MESSAGE_HELLO) == RASURA_OK && rom.waits_ms == 30000);
    visitor_silence();
    CHECK(rom.has_left && rasura_all(rom.ram, 0, VISITOR_RAM_BYTES));
    CHECK(rasura_all(rom.bank, 0, VISITOR_BANK_BYTES));
}

static void the_rate_rises_on_request_and_falls_back(void)
{
    static const uint32_t refused[] = {0, 9600, 921600, VISITOR_MAX_BAUD + 1};
    static const uint8_t noise[5000];
    set_up();
    for (size_t i = 0; i < sizeof refused / sizeof *refused; i++) {
        CHECK(visitor_frame(RASURA_OP_BAUD, refused[i], NULL, 0) == RASURA_ERROR_UNSUPPORTED);
        CHECK(rom.baud == VISITOR_BAUD);
    }
    CHECK(visitor_frame(RASURA_OP_BAUD, 460800, NULL, 0) == RASURA_OK);
    CHECK(rom.baud == 460800 && rom.waits_ms == 500);
    visitor_silence();
    CHECK(rom.baud == VISITOR_BAUD && !rom.has_left);

    CHECK(visitor_frame(RASURA_OP_BAUD, 460800, NULL, 0) == RASURA_OK);
    visitor_bytes(noise, sizeof noise);
    CHECK(rom.baud == VISITOR_BAUD && !rom.has_left);

    CHECK(visitor_frame(RASURA_OP_BAUD, VISITOR_MAX_BAUD, NULL, 0) == RASURA_OK);
    CHECK(visitor_install(2, 0) == RASURA_OK && rom.baud == VISITOR_MAX_BAUD);
    CHECK(visitor_frame(RASURA_OP_BOOT, 0, NULL, 0) == RASURA_OK);
    CHECK(rom.has_left && rom.baud == VISITOR_BAUD);
}

static void a_proof_counts_only_for_the_visit_that_saw_it(void)
{
    set_up();
    CHECK(visitor_install(2, RASURA_INSTALL_AFTER_PROOF) == RASURA_ERROR_STATE);
    CHECK(visitor_erase() == RASURA_OK);
    visitor_reset();
    CHECK(visitor_install(2, RASURA_INSTALL_AFTER_PROOF) == RASURA_ERROR_STATE);
    CHECK(visitor_erase() == RASURA_OK);
    CHECK(visitor_install(2, RASURA_INSTALL_AFTER_PROOF) == RASURA_OK && visitor_boot());
}

static void each_side_gets_only_its_own_messages(void)
{
    static const rasura_message_type after_a_reset[] = {
        RASURA_MESSAGE_READ_SRAM, RASURA_MESSAGE_ENROL, RASURA_MESSAGE_SHARED_KEYS,
        RASURA_MESSAGE_LOCK,      RASURA_MESSAGE_ERASE, RASURA_MESSAGE_INSTALL};
    set_up();
    for (size_t i = 0; i < sizeof after_a_reset / sizeof *after_a_reset; i++) {
        CHECK(visitor_bare(after_a_reset[i]) != RASURA_ERROR_UNSUPPORTED);
        CHECK(call(after_a_reset[i], 2) == RASURA_ERROR_UNSUPPORTED);
    }
    CHECK(visitor_bare(RASURA_MESSAGE_READ_SRAM) == RASURA_ERROR_STATE);
    CHECK(visitor_bare(RASURA_MESSAGE_LINK_KEY) == RASURA_ERROR_UNSUPPORTED);
    CHECK(visitor_bare(RASURA_MESSAGE_VAULT) == RASURA_ERROR_UNSUPPORTED);
    CHECK(call(RASURA_MESSAGE_HELLO, 2) == sizeof(rasura_hello));
    CHECK(rasura_all(((rasura_hello *)rom.ram)->nonce, 0, RASURA_NONCE_BYTES));
}

static void a_call_must_lie_in_one_bank_of_the_applications_ram(void)
{
    set_up();
    rom.bank[0] = rom.owner.sram[0] = RASURA_MESSAGE_HELLO;
    rom.bank[1] = rom.owner.sram[1] = RASURA_MESSAGE_VERSION;
    CHECK(rasura_loader_call(&rom.loader, rom.owner.sram, 2, 100) == RASURA_ERROR_MALFORMED);
    CHECK(rasura_loader_call(&rom.loader, rom.bank, 2, 257) == RASURA_ERROR_MALFORMED);
    CHECK(rasura_loader_call(&rom.loader, rom.bank, 2, SIZE_MAX) == RASURA_ERROR_MALFORMED);
    CHECK(rasura_loader_call(&rom.loader, rom.bank, 2, 20) == RASURA_ERROR_SPACE);
    CHECK(rasura_loader_call(&rom.loader, rom.bank, 2, 256) == sizeof(rasura_hello));
}

static uint32_t marks_left(void)
{
    (void)marks();
    return rasura_load_le32(
        ((const rasura_condition *)(rom.reply + 2 + sizeof(rasura_evidence)))->marks_left);
}

static int32_t call_vault(rasura_vault_request request)
{
    ((rasura_vault_call *)rom.ram)->request = (uint8_t)request;
    return call(RASURA_MESSAGE_VAULT, sizeof(rasura_vault_call));
}

/* Returns the last epoch before the allowance is spent. */
static uint32_t spend_on_epochs(uint32_t epoch)
{
    const rasura_link_grant *grant = (const rasura_link_grant *)rom.ram;
    while (call(RASURA_MESSAGE_LINK_KEY, 2) == sizeof *grant) {
        epoch++;
        CHECK(rasura_load_le32(grant->epoch) == epoch && epoch < 10000);
    }
    CHECK(call(RASURA_MESSAGE_LINK_KEY, 2) == RASURA_ERROR_SPACE);
    return epoch;
}

static void wear_ends_with_the_allowance_until_an_order_renews_it(void)
{
    rasura_renewal order = {0};
    set_up();
    const rasura_journal *journal = &rom.owner.device.journal;
    rasura_vault_state *vault = &((rasura_vault_call *)rom.ram)->state;
    CHECK(marks_left() == 21 * rom.loader.marks_an_erase);
    CHECK(call_vault(RASURA_VAULT_READ) > 0);
    vault->mark.length[0] = 80;
    CHECK(call_vault(RASURA_VAULT_MARK) > 0);
    const rasura_vault_state saved = *vault;

    const uint32_t epoch = spend_on_epochs(0);
    CHECK(rasura_journal_erases(journal) == 22 && marks_left() == 0);
    CHECK(call_vault(RASURA_VAULT_NEW_EPOCH) == RASURA_ERROR_SPACE);
    CHECK(call(RASURA_MESSAGE_RENEW, sizeof order) == RASURA_ERROR_UNSUPPORTED);

    visitor_reset();
    CHECK(visitor_command(RASURA_MESSAGE_RENEW, &order, sizeof order) == RASURA_OK);
    const rasura_message again =
        owner_command(&rom.owner, RASURA_MESSAGE_RENEW, &order, sizeof order);
    CHECK(visitor_message(again.bytes, again.length) == RASURA_ERROR_STALE);
    CHECK(marks_left() == 6 * rom.loader.marks_an_erase);
    CHECK(call_vault(RASURA_VAULT_READ) > 0 && memcmp(vault, &saved, sizeof saved) == 0);
    const uint32_t later = spend_on_epochs(epoch);
    CHECK(later > epoch);

    visitor_reset();
    CHECK(visitor_install(2, 0) == RASURA_OK && spend_on_epochs(later) > later);
}

static void a_slot_that_an_application_can_write_is_hashed_again_for_the_link_key(void)
{
    set_up();
    rom.loader.locks_slot = 0;
    rom.owner.device.slot.start[5] ^= 1;
    CHECK(call(RASURA_MESSAGE_LINK_KEY, 2) == RASURA_ERROR_DIGEST);
    CHECK(marks() == RASURA_MARK_TAMPERED);
}

static void the_mac_of_an_examination_covers_the_condition(void)
{
    rasura_attest_request request = {0};
    const size_t vouched = sizeof(rasura_evidence) + sizeof(rasura_condition);
    const rasura_condition *condition = (void *)(rom.reply + 2 + sizeof(rasura_evidence));
    uint8_t key[RASURA_KEY_BYTES], mac[RASURA_HMAC_BYTES];
    rasura_hmac hmac;
    set_up();
    rom.exposure = RASURA_EXPOSED_DEBUG_PORT;
    CHECK(visitor_command(RASURA_MESSAGE_EXAMINE, &request, sizeof request) == RASURA_OK);
    CHECK(rom.reply_length == 2 + vouched + sizeof mac && rom.reply[0] == 0x8a);
    CHECK(condition->exposure == RASURA_EXPOSED_DEBUG_PORT);
    CHECK(rasura_device_seed(key, &rom.owner.device) == RASURA_OK);
    rasura_key_derive(key, key, RASURA_LABEL_MAC, 0);
    rasura_hmac_init(&hmac, key, sizeof key);
    rasura_hmac_update(&hmac, rom.reply, 2);
    rasura_hmac_update(&hmac, &request, sizeof request);
    rasura_hmac_update(&hmac, rom.reply + 2, vouched);
    rasura_hmac_final(&hmac, mac);
    CHECK(memcmp(mac, rom.reply + 2 + vouched, sizeof mac) == 0);
}

static void a_change_that_was_undone_is_remembered_until_a_restore(void)
{
    set_up();
    CHECK(visitor_boot() && marks() == 0);
    rom.owner.device.slot.start[5] ^= 1;
    CHECK(!visitor_boot());
    const unsigned long operations = rom.owner.board.operations;
    CHECK(!visitor_boot() && rom.owner.board.operations == operations);
    rom.owner.device.slot.start[5] ^= 1;
    CHECK(visitor_boot() && marks() == RASURA_MARK_TAMPERED);
    CHECK(visitor_install(2, RASURA_INSTALL_WIPE_DATA) == RASURA_OK);
    CHECK(marks() == RASURA_MARK_TAMPERED);
    CHECK(visitor_erase() == RASURA_OK && visitor_install(3, 0) == RASURA_OK && marks() == 0);
}

static void no_cut_in_an_install_looks_like_tampering(void)
{
    set_up();
    const bench before = rom.owner.board;
    unsigned long cut = 0;
    for (int was_cut = 1; was_cut; cut++) {
        visitor_power_off();
        rom.owner.board = before;
        bench_cut_power(&rom.owner.board, cut);
        visitor_reset();
        (void)visitor_install(2, 0);
        was_cut = bench_power_up(&rom.owner.board);
        (void)visitor_boot();
        CHECK(marks() == 0);
    }
    CHECK(cut > VISITOR_IMAGE_BYTES / RASURA_WORD_BYTES);
}

static void a_slot_that_cannot_be_read_still_gets_an_answer(void)
{
    rasura_attest_request request = {.offset = {6}, .length = {9}};
    const rasura_evidence *evidence = (const rasura_evidence *)(rom.reply + 2);
    bench_next_shape = (bench_shape){8, 1, 0};
    set_up();
    bench_next_shape = (bench_shape){4, 0, 0};
    bench *board = &rom.owner.board;
    board->damaged[(rom.owner.device.slot.start - (uint8_t *)board->flash) / 4 + 4] = 1;
    CHECK(visitor_command(RASURA_MESSAGE_EXAMINE, &request, sizeof request) == RASURA_OK);
    CHECK(!rasura_all(evidence->measurement, 0, RASURA_DIGEST_BYTES));
    request.length[0] = 11;
    CHECK(visitor_command(RASURA_MESSAGE_EXAMINE, &request, sizeof request) == RASURA_OK);
    CHECK(rasura_all(evidence->measurement, 0, RASURA_DIGEST_BYTES));
}

int main(void)
{
    a_device_with_nothing_to_run_stays_for_good();
    a_silent_line_costs_one_short_wait_and_no_ram();
    a_stirring_line_is_given_longer_but_not_for_ever();
    a_knock_during_the_hash_is_heard_and_a_visit_leaves_ram_zeroed();
    the_rate_rises_on_request_and_falls_back();
    a_proof_counts_only_for_the_visit_that_saw_it();
    each_side_gets_only_its_own_messages();
    a_call_must_lie_in_one_bank_of_the_applications_ram();
    wear_ends_with_the_allowance_until_an_order_renews_it();
    a_slot_that_an_application_can_write_is_hashed_again_for_the_link_key();
    the_mac_of_an_examination_covers_the_condition();
    a_change_that_was_undone_is_remembered_until_a_restore();
    no_cut_in_an_install_looks_like_tampering();
    a_slot_that_cannot_be_read_still_gets_an_answer();
    visitor_power_off();
    return 0;
}
