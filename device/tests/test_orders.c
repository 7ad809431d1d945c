/* Orders under a MAC, what an install needs of the release key besides, and what it leaves. */
#include <string.h>

#include "base/internal.h"
#include "rasura/hmac.h"
#include "support/check.h"
#include "support/release_key.h"
#include "support/visitor.h"

static const int kinds[] = {VISITOR_PUF, VISITOR_LATCH, VISITOR_OPEN,
                            VISITOR_LATCH | VISITOR_NO_RANDOM};
static const uint8_t new_key[RASURA_RELEASE_KEY_BYTES] = {0x77}, no_key[RASURA_RELEASE_KEY_BYTES];

static const rasura_device *const device = &rom.owner.device;
static const rasura_hello *const hello = (const rasura_hello *)rom.reply;
static bench *const board = &rom.owner.board;
static rasura_shared_keys keys;

static void no_altered_order_is_obeyed(int kind)
{
    rasura_record_order order = {0};
    uint8_t bytes[sizeof order + RASURA_DIGEST_BYTES];
    visitor_enrol(&keys, kind);
    memcpy(bytes,
           owner_command(&rom.owner, RASURA_MESSAGE_WRITE_RECORD, &order, sizeof order).bytes,
           sizeof bytes);
    const unsigned long operations = board->operations;
    for (size_t at = 0; at < sizeof bytes; at += at < 24 || at >= sizeof order - 2 ? 1 : 41) {
        bytes[at] ^= 0x10;
        CHECK(visitor_message(bytes, sizeof bytes) != RASURA_OK);
        bytes[at] ^= 0x10;
    }
    CHECK(board->operations == operations && visitor_message(bytes, sizeof bytes) == RASURA_OK);
    CHECK(visitor_message(bytes, sizeof bytes) == RASURA_ERROR_STALE);
}

static void the_order_key_alone_installs_nothing(int kind)
{
    rasura_install_order order = visitor_order(2, 0), other = visitor_order(3, 0);
    visitor_deploy(&keys, kind);
    const unsigned long operations = board->operations;
    CHECK(visitor_deliver(&order) == RASURA_ERROR_SIGNATURE);
    CHECK(visitor_approve(&order.package, sizeof order.package, new_key) == RASURA_ERROR_SIGNATURE);
    CHECK(visitor_deliver(&order) == RASURA_ERROR_SIGNATURE);
    CHECK(visitor_approve(&other.package, sizeof other.package, owner_release_key) == RASURA_OK);
    CHECK(visitor_deliver(&order) == RASURA_ERROR_SIGNATURE);
    visitor_reset();
    CHECK(visitor_deliver(&other) == RASURA_ERROR_SIGNATURE);

    order.package.board[7] = 1;
    CHECK(visitor_approve(&order.package, sizeof order.package, owner_release_key) ==
          RASURA_ERROR_ADDRESSEE);
    other.package.heading.purpose = RASURA_PURPOSE_RESTORE;
    CHECK(visitor_approve(&other.package, sizeof other.package, owner_release_key) ==
          RASURA_ERROR_MALFORMED);
    CHECK(board->operations == operations && visitor_boot());
}

static void a_signature_comes_whole_and_in_order_and_may_be_repeated(void)
{
    static uint8_t signature[RASURA_SLHDSA_SIGNATURE_BYTES + 512];
    static const uint32_t ends[] = {0, sizeof signature - 513, sizeof signature - 511,
                                    RASURA_SLHDSA_SIGNATURE_BYTES};
    rasura_install_order order = visitor_order(2, 0);
    uint8_t message[2 + sizeof order.package] = {RASURA_MESSAGE_APPROVE, RASURA_MESSAGE_VERSION};
    visitor_deploy(&keys, VISITOR_LATCH);
    memcpy(message + 2, &order.package, sizeof order.package);
    release_key_sign(signature, owner_release_key, &order.package, sizeof order.package);
    for (size_t i = 0; i < sizeof ends / sizeof *ends; i++) {
        const int whole = ends[i] == RASURA_SLHDSA_SIGNATURE_BYTES;
        CHECK(visitor_message(message, sizeof message) == RASURA_OK);
        CHECK(visitor_frame(RASURA_OP_GET, 0, NULL, 0) == RASURA_OK);
        for (uint32_t at = 0; at < ends[i]; at = rom.value) {
            const size_t length = smaller(511, ends[i] - at);
            CHECK(visitor_frame(RASURA_OP_STREAM, at + 1, message, 9) == RASURA_OK &&
                  rom.value == at);
            for (int again = 0; again < 2; again++) {
                CHECK(visitor_frame(RASURA_OP_STREAM, at, signature + at, length) == RASURA_OK);
            }
        }
        for (int again = 0; again < 2; again++) {
            CHECK((visitor_frame(RASURA_OP_FINISH, 0, NULL, 0) == RASURA_OK) == whole);
        }
        CHECK((visitor_deliver(&order) == RASURA_OK) == whole);
    }
}

static void no_order_goes_below_the_security_number(int kind)
{
    rasura_install_order early = visitor_order(4, RASURA_INSTALL_DOWNGRADE);
    visitor_deploy(&keys, kind);
    CHECK(visitor_install_number(2, 5) == RASURA_OK && visitor_state().security_number[0] == 5);
    CHECK(visitor_install_number(3, 4) == RASURA_ERROR_DOWNGRADE);
    CHECK(visitor_erase() == RASURA_OK && visitor_install_number(3, 4) == RASURA_ERROR_DOWNGRADE);

    /* One that never arrives whole raises nothing. */
    early.package.security_number[0] = 9;
    early.package.digest[0] ^= 1;
    CHECK(visitor_approve(&early.package, sizeof early.package, owner_release_key) == RASURA_OK);
    CHECK(visitor_deliver(&early) == RASURA_ERROR_DIGEST &&
          visitor_install_number(3, 5) == RASURA_OK);
}

static void an_approval_outlasts_the_erasure_of_a_restore(int kind)
{
    rasura_install_order order = visitor_order(2, RASURA_INSTALL_AFTER_PROOF);
    visitor_deploy(&keys, kind);
    CHECK(visitor_approve(&order.package, sizeof order.package, owner_release_key) == RASURA_OK);
    CHECK(visitor_erase() == RASURA_OK && visitor_deliver(&order) == RASURA_OK && visitor_boot());
}

/* An install is cut at each operation and then repeated, after a plain run and after an erasure. */
static void an_install_erases_the_data_region_just_when_it_holds_fill(int kind)
{
    static bench before;
    for (int filled = 0; filled < 2; filled++) {
        visitor_deploy(&keys, kind);
        visitor_scribble_on_data();
        CHECK(!filled || visitor_erase() == RASURA_OK);
        before = *board;
        for (unsigned long cut = 0, was_cut = 1; was_cut; cut += cut < 40 ? 1 : 9) {
            *board = before;
            visitor_reset();
            bench_cut_power(board, cut);
            (void)visitor_install(2, 0);
            was_cut = (unsigned long)bench_power_up(board);
            visitor_reset();
            CHECK(visitor_install(3, 0) == RASURA_OK && !visitor_state().marks);
            CHECK(filled ? rasura_all(device->data.start, RASURA_ERASED, device->data.length)
                         : memcmp(device->data.start, "readings", 8) == 0);
        }
    }
}

static void an_erasure_leaves_nothing_that_went_through_the_vault(void)
{
    static const uint8_t hoard[sizeof(rasura_vault_mark) - 8] = "hidden here";
    visitor_deploy(&keys, VISITOR_PUF);
    CHECK(visitor_write_record(7, visitor_count()) == RASURA_OK);
    rasura_vault_call *call = (rasura_vault_call *)rom.ram;
    for (uint8_t i = 0; i < 100; i++) {
        *call = (rasura_vault_call){.tag = {RASURA_MESSAGE_VAULT, 1}, .request = i ? 1 : 0};
        call->state.mark.slot = i;
        memcpy(call->state.mark.nonce, hoard, sizeof hoard);
        CHECK(rasura_loader_call(&rom.loader, rom.ram, sizeof *call, sizeof *call) > 0);
    }
    const rasura_vault_state held = call->state;
    CHECK(bench_holds(board, hoard, sizeof hoard) && bench_holds(board, held.key, sizeof held.key));
    visitor_reset();
    CHECK(visitor_erase() == RASURA_OK);
    CHECK(!bench_holds(board, hoard, sizeof hoard) &&
          !bench_holds(board, held.key, sizeof held.key));
    CHECK(visitor_read_record()->record[0] == 7);
}

static void without_isolation_a_record_that_the_rom_did_not_write_starts_nothing(void)
{
    rasura_installation record;
    visitor_deploy(&keys, VISITOR_OPEN);
    CHECK(rasura_journal_read(&record, sizeof record, &device->journal, RASURA_RECORD_INSTALL) ==
          RASURA_OK);
    CHECK(visitor_boot());
    device->slot.start[0] ^= 1;
    rasura_sha256_hash(record.release.digest, device->slot.start, VISITOR_IMAGE_BYTES);
    CHECK(rasura_journal_write(&device->journal, RASURA_RECORD_INSTALL, &record, sizeof record) ==
          RASURA_OK);
    CHECK(!visitor_boot());
}

static void a_state_that_has_gone_is_no_clean_slate(void)
{
    visitor_deploy(&keys, VISITOR_LATCH);
    CHECK(rasura_journal_keep_only(&device->journal, ~(1U << RASURA_RECORD_STATE)) == RASURA_OK);
    CHECK(visitor_state().marks == RASURA_MARK_TAMPERED &&
          visitor_write_record(7, 0) == RASURA_ERROR_STALE);
    CHECK(rasura_state_mark(device, RASURA_MARK_TAMPERED, 0) == RASURA_ERROR_HARDWARE);
}

static void without_a_random_source_no_order_serves_twice_or_outlasts_a_boot(void)
{
    rasura_erase_request request = {.protocol = RASURA_PROTOCOL_POSE_RANDOM,
                                    .hash = RASURA_HASH_SHA256,
                                    .memories = RASURA_ERASE_RAM};
    visitor_deploy(&keys, VISITOR_LATCH | VISITOR_NO_RANDOM);
    CHECK(visitor_command(RASURA_MESSAGE_ERASE, &request, sizeof request) == RASURA_OK);
    for (int boots = 0; boots < 2; boots++) {
        const rasura_message again =
            owner_command(&rom.owner, RASURA_MESSAGE_ERASE, &request, sizeof request);
        CHECK(!boots || visitor_boot());
        visitor_reset();
        const unsigned long operations = board->operations;
        CHECK(visitor_bare(RASURA_MESSAGE_HELLO) == RASURA_OK && board->operations == operations);
        memcpy(request.device_nonce, hello->nonce, RASURA_NONCE_BYTES); /* for one held back */
        CHECK(visitor_message(again.bytes, again.length) == RASURA_ERROR_STALE);
    }
}

static void the_link_key_needs_both_the_root_and_the_salt(int kind)
{
    const rasura_install_order order = visitor_order(1, 0);
    uint8_t root[RASURA_KEY_BYTES], key[RASURA_LINK_KEY_BYTES];
    visitor_deploy(&keys, kind);
    const rasura_link_grant *grant = (const rasura_link_grant *)rom.ram;
    memcpy(rom.ram, &(rasura_tag){RASURA_MESSAGE_LINK_KEY, 1}, 2);
    CHECK(rasura_loader_call(&rom.loader, rom.ram, 2, 100) == sizeof *grant);
    rasura_key_derive_for(root, keys.link_root, RASURA_LABEL_SALTED_LINK_ROOT,
                          order.terms.link_salt, sizeof order.terms.link_salt);
    (void)rasura_key_link(key, root, order.terms.install_id);
    CHECK(memcmp(grant->key, key, sizeof key) == 0);
}

static void a_device_with_signed_orders_takes_no_mac_and_no_statement(void)
{
    const rasura_install_order order = visitor_order(2, 0);
    rasura_record_order record = {.order = {{RASURA_MESSAGE_WRITE_RECORD, 1}, {0xd0}, {0}}};
    uint8_t bytes[sizeof record + RASURA_DIGEST_BYTES];
    visitor_deploy(&keys, VISITOR_SIGNED);
    store_le32(record.order.order_count, visitor_count());
    memcpy(bytes, &record, sizeof record);
    rasura_hkdf_extract(bytes + sizeof record, keys.order_key, RASURA_KEY_BYTES, bytes,
                        sizeof record);
    CHECK(visitor_message(bytes, sizeof bytes) == RASURA_ERROR_UNSUPPORTED &&
          !visitor_read_record());
    CHECK(visitor_approve(&order.package, sizeof order.package, no_key) == RASURA_ERROR_STATE);
    CHECK(visitor_erase() == RASURA_OK && visitor_install(2, 0) == RASURA_OK && visitor_boot());
}

int main(void)
{
    for (const int *kind = kinds; kind < kinds + sizeof kinds / sizeof *kinds; kind++) {
        no_altered_order_is_obeyed(*kind);
        the_order_key_alone_installs_nothing(*kind);
        an_approval_outlasts_the_erasure_of_a_restore(*kind);
    }
    no_order_goes_below_the_security_number(VISITOR_PUF);
    a_signature_comes_whole_and_in_order_and_may_be_repeated();
    an_erasure_leaves_nothing_that_went_through_the_vault();
    without_isolation_a_record_that_the_rom_did_not_write_starts_nothing();
    a_state_that_has_gone_is_no_clean_slate();
    without_a_random_source_no_order_serves_twice_or_outlasts_a_boot();
    the_link_key_needs_both_the_root_and_the_salt(VISITOR_PUF);
    the_link_key_needs_both_the_root_and_the_salt(VISITOR_OPEN);
    a_device_with_signed_orders_takes_no_mac_and_no_statement();

    /* Cuts. A PUF has its slow key and its long pages, so it gets the widest writes. */
    static const bench_shape shapes[] = {{32, 1, 0}, {4, 0, 0}, {8, 1, 0}, {8, 1, 0}};
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++) {
        bench_next_shape = shapes[i];
        an_install_erases_the_data_region_just_when_it_holds_fill(kinds[i]);
    }
    visitor_power_off();
    return 0;
}
