/* Orders under a MAC, what needs the release key besides, and whose a device is after any cut. */
#include <string.h>

#include "base/internal.h"
#include "rasura/hmac.h"
#include "rasura/ownership.h"
#include "rasura/state.h"
#include "support/check.h"
#include "support/release_key.h"
#include "support/visitor.h"

static const int kinds[] = {VISITOR_PUF, VISITOR_LATCH, VISITOR_OPEN,
                            VISITOR_LATCH | VISITOR_NO_RANDOM};
static const uint8_t new_key[RASURA_RELEASE_KEY_BYTES] = {0x77}, no_key[RASURA_RELEASE_KEY_BYTES];

static const rasura_device *const device = &rom.owner.device;
static const rasura_hello *const hello = (const rasura_hello *)rom.reply;
static bench *const board = &rom.owner.board;
static rasura_charter *const charter = (rasura_charter *)rom.owner.pages;
static rasura_shared_keys keys;

static void set_up(int kind)
{
    visitor_enrol(&keys, kind);
    CHECK(visitor_install(1, 0) == RASURA_OK);
}

static rasura_state state(void)
{
    rasura_state now;
    rasura_state_read(&now, device);
    return now;
}

static uint32_t count(void)
{
    return load_le32(state().order_count);
}

static int flash_holds(const void *bytes, size_t length)
{
    int found = 0;
    for (size_t at = 0; at + length <= BENCH_FLASH_BYTES; at++) {
        found |= memcmp((const uint8_t *)board->flash + at, bytes, length) == 0;
    }
    return found;
}

static void scribble_on_data(void)
{
    CHECK(rasura_flash_write(device->port, device->data.start, "readings", 8) == RASURA_OK);
}

static rasura_status write_record(uint8_t fill, uint32_t order_count)
{
    rasura_record_order order;
    memset(order.record, fill, sizeof order.record);
    return visitor_counted(RASURA_MESSAGE_WRITE_RECORD, &order, sizeof order, order_count);
}

/* Returns NULL unless the answer is under the owner's MAC key. */
static const rasura_record_answer *read_record(void)
{
    const rasura_record_answer *answer = (const rasura_record_answer *)rom.reply;
    rasura_record_question question = {{RASURA_MESSAGE_READ_RECORD, 1}, {0}};
    uint8_t covered[2 + sizeof question + sizeof *answer], mac[RASURA_DIGEST_BYTES];
    seeded_bytes(question.nonce, sizeof question.nonce);
    if (visitor_message(&question, sizeof question) != RASURA_OK) {
        return NULL;
    }
    memcpy(covered, answer, 2);
    memcpy(covered + 2, &question, sizeof question);
    memcpy(covered + 2 + sizeof question, rom.reply + 2, sizeof *answer - 2);
    rasura_hkdf_extract(mac, keys.mac_key, sizeof keys.mac_key, covered,
                        sizeof question + offsetof(rasura_record_answer, mac));
    return memcmp(mac, answer->mac, sizeof mac) == 0 ? answer : NULL;
}

static rasura_status consent(rasura_purpose purpose, const uint8_t *subject, uint32_t order_count,
                             const uint8_t *key)
{
    rasura_consent statement = {
        {{'r', 'a', 's', 'u', 'r', 'a'}, 1, (uint8_t)purpose}, {0}, {0}, {0}};
    memcpy(statement.device_id, charter->identity.device_id, RASURA_ID_BYTES);
    store_le32(statement.order_count, order_count);
    memcpy(statement.subject, subject, sizeof statement.subject);
    return visitor_approve(&statement, sizeof statement, key);
}

static rasura_status order_transfer(rasura_purpose purpose, const uint8_t *subject)
{
    rasura_transfer_order order = {.purpose = (uint8_t)purpose};
    memcpy(order.subject, subject, sizeof order.subject);
    return visitor_counted(RASURA_MESSAGE_TRANSFER, &order, sizeof order, count());
}

static rasura_status transfer(rasura_purpose purpose, const uint8_t *subject)
{
    RASURA_TRY(consent(purpose, subject, count(), charter->release_key));
    return order_transfer(purpose, subject);
}

static rasura_status install_number(uint8_t fill, uint8_t security_number)
{
    rasura_install_order order = visitor_order(fill, RASURA_INSTALL_DOWNGRADE);
    order.package.security_number[0] = security_number;
    RASURA_TRY(visitor_approve(&order.package, sizeof order.package, charter->release_key));
    return visitor_deliver(&order);
}

static void each_enrolment_draws_another_secret(int kind)
{
    visitor_enrol(&keys, kind);
    const rasura_shared_keys first = keys;
    visitor_unbox(kind);
    charter->entropy[0] = kind & VISITOR_NO_RANDOM ? 1 : 0;
    CHECK(visitor_take(&keys) == RASURA_OK);
    CHECK(memcmp(first.order_key, keys.order_key, sizeof keys.order_key) != 0);
    CHECK(memcmp(keys.mac_key, keys.order_key, sizeof keys.order_key) != 0);
    CHECK(visitor_bare(RASURA_MESSAGE_SHARED_KEYS) == RASURA_ERROR_STATE);
    /* Applications read a PUF's pages. */
    CHECK((kind & VISITOR_OPEN) ||
          rasura_all(((rasura_charter *)device->identity.start)->entropy, 0, RASURA_KEY_BYTES));
}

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
    set_up(kind);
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
    set_up(VISITOR_LATCH);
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
    set_up(kind);
    CHECK(install_number(2, 5) == RASURA_OK && state().security_number[0] == 5);
    CHECK(install_number(3, 4) == RASURA_ERROR_DOWNGRADE);
    CHECK(visitor_erase() == RASURA_OK && install_number(3, 4) == RASURA_ERROR_DOWNGRADE);

    /* One that never arrives whole raises nothing. */
    early.package.security_number[0] = 9;
    early.package.digest[0] ^= 1;
    CHECK(visitor_approve(&early.package, sizeof early.package, owner_release_key) == RASURA_OK);
    CHECK(visitor_deliver(&early) == RASURA_ERROR_DIGEST && install_number(3, 5) == RASURA_OK);
}

static void an_approval_outlasts_the_erasure_of_a_restore(int kind)
{
    rasura_install_order order = visitor_order(2, RASURA_INSTALL_AFTER_PROOF);
    set_up(kind);
    CHECK(visitor_approve(&order.package, sizeof order.package, owner_release_key) == RASURA_OK);
    CHECK(visitor_erase() == RASURA_OK && visitor_deliver(&order) == RASURA_OK && visitor_boot());
}

/* An install is cut at each operation and then repeated, after a plain run and after an erasure. */
static void an_install_erases_the_data_region_just_when_it_holds_fill(int kind)
{
    static bench before;
    for (int filled = 0; filled < 2; filled++) {
        set_up(kind);
        scribble_on_data();
        CHECK(!filled || visitor_erase() == RASURA_OK);
        before = *board;
        for (unsigned long cut = 0, was_cut = 1; was_cut; cut += cut < 40 ? 1 : 9) {
            *board = before;
            visitor_reset();
            bench_cut_power(board, cut);
            (void)visitor_install(2, 0);
            was_cut = (unsigned long)bench_power_up(board);
            visitor_reset();
            CHECK(visitor_install(3, 0) == RASURA_OK && !state().marks);
            CHECK(filled ? rasura_all(device->data.start, RASURA_ERASED, device->data.length)
                         : memcmp(device->data.start, "readings", 8) == 0);
        }
    }
}

static void an_erasure_leaves_nothing_that_went_through_the_vault(void)
{
    static const uint8_t hoard[sizeof(rasura_vault_mark) - 8] = "hidden here";
    set_up(VISITOR_PUF);
    CHECK(write_record(7, count()) == RASURA_OK);
    rasura_vault_call *call = (rasura_vault_call *)rom.ram;
    for (uint8_t i = 0; i < 100; i++) {
        *call = (rasura_vault_call){.tag = {RASURA_MESSAGE_VAULT, 1}, .request = i ? 1 : 0};
        call->state.mark.slot = i;
        memcpy(call->state.mark.nonce, hoard, sizeof hoard);
        CHECK(rasura_loader_call(&rom.loader, rom.ram, sizeof *call, sizeof *call) > 0);
    }
    const rasura_vault_state held = call->state;
    CHECK(flash_holds(hoard, sizeof hoard) && flash_holds(held.key, sizeof held.key));
    visitor_reset();
    CHECK(visitor_erase() == RASURA_OK);
    CHECK(!flash_holds(hoard, sizeof hoard) && !flash_holds(held.key, sizeof held.key));
    CHECK(read_record()->record[0] == 7);
}

static void no_cut_in_an_erasure_loses_the_key_or_the_record(int kind)
{
    static bench before;
    rasura_erase_request request = {.protocol = RASURA_PROTOCOL_POSE_RANDOM,
                                    .hash = RASURA_HASH_SHA256,
                                    .memories = RASURA_ERASE_FLASH};
    set_up(kind);
    CHECK(write_record(7, count()) == RASURA_OK && install_number(2, 5) == RASURA_OK);
    before = *board;
    for (unsigned long cut = 0, was_cut = 1; was_cut; cut++) {
        *board = before;
        visitor_reset();
        bench_cut_power(board, cut);
        (void)visitor_command(RASURA_MESSAGE_ERASE, &request, sizeof request);
        was_cut = (unsigned long)bench_power_up(board);
        visitor_reset();
        CHECK(read_record()->record[0] == 7 && state().security_number[0] == 5);
    }
}

static void the_record_outlasts_a_restore_and_any_cut_in_its_writing(int kind)
{
    static bench before;
    set_up(kind);
    CHECK(rasura_all(read_record()->record, 0, RASURA_OWN_RECORD_BYTES));
    CHECK(write_record(7, count() + 1) == RASURA_ERROR_STALE);
    CHECK(write_record(7, count()) == RASURA_OK);
    CHECK(visitor_erase() == RASURA_OK && visitor_install(2, 0) == RASURA_OK);
    before = *board;
    for (unsigned long cut = 0, was_cut = 1; was_cut; cut++) {
        *board = before;
        bench_cut_power(board, cut);
        (void)write_record(8, count());
        was_cut = (unsigned long)bench_power_up(board);
        visitor_reset();
        const rasura_record_answer found = *read_record();
        CHECK(rasura_all(found.record, 8, sizeof found.record) ||
              (was_cut && rasura_all(found.record, 7, sizeof found.record)));
        CHECK(write_record(9, load_le32(found.order_count)) == RASURA_OK);
        CHECK(read_record()->record[0] == 9);
    }
}

static void without_isolation_the_pages_fill_up_and_keep_the_last_record(void)
{
    uint8_t written = 0;
    set_up(VISITOR_OPEN);
    while (write_record(written + 1, count()) == RASURA_OK) {
        written++;
    }
    CHECK(written == 15 && write_record(99, count()) == RASURA_ERROR_SPACE);
    CHECK(read_record()->record[0] == written && visitor_install(2, 0) == RASURA_OK);
    CHECK(transfer(RASURA_PURPOSE_NEW_OWNER, no_key) == RASURA_OK);
}

/* What the sender of a fill can leave: any image, and a record of it. */
static void without_isolation_a_record_that_the_rom_did_not_write_starts_nothing(void)
{
    rasura_installation record;
    set_up(VISITOR_OPEN);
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
    set_up(VISITOR_LATCH);
    CHECK(rasura_journal_keep_only(&device->journal, ~(1U << RASURA_RECORD_STATE)) == RASURA_OK);
    CHECK(state().marks == RASURA_MARK_TAMPERED && write_record(7, 0) == RASURA_ERROR_STALE);
    CHECK(rasura_state_mark(device, RASURA_MARK_TAMPERED, 0) == RASURA_ERROR_HARDWARE);
}

static void a_transfer_needs_the_consent_for_just_that_order(int kind)
{
    set_up(kind);
    const unsigned long operations = board->operations;
    const rasura_purpose purpose = RASURA_PURPOSE_RELEASE_KEY;
    CHECK(order_transfer(purpose, new_key) == RASURA_ERROR_SIGNATURE);
    CHECK(consent(purpose, new_key, count(), new_key) == RASURA_ERROR_SIGNATURE);
    CHECK(consent(purpose, new_key, count() + 1, owner_release_key) == RASURA_OK);
    CHECK(order_transfer(purpose, new_key) == RASURA_ERROR_SIGNATURE);
    CHECK(consent(RASURA_PURPOSE_RESTORE, new_key, count(), owner_release_key) == RASURA_OK);
    CHECK(order_transfer(RASURA_PURPOSE_RESTORE, new_key) == RASURA_ERROR_MALFORMED);
    CHECK(consent(purpose, new_key, count(), owner_release_key) == RASURA_OK);
    CHECK(order_transfer(purpose, no_key) == RASURA_ERROR_SIGNATURE);
    CHECK(order_transfer(RASURA_PURPOSE_NEW_OWNER, new_key) == RASURA_ERROR_SIGNATURE);
    rom.owner.order_key[0] ^= 1;
    CHECK(order_transfer(purpose, new_key) == RASURA_ERROR_SIGNATURE);
    rom.owner.order_key[0] ^= 1;
    CHECK(board->operations == operations && order_transfer(purpose, new_key) == RASURA_OK);
}

static void after_any_cut_just_one_release_key_holds(int kind)
{
    static bench before;
    set_up(kind);
    before = *board;
    for (unsigned long cut = 0, was_cut = 1; was_cut; cut++) {
        *board = before;
        memcpy(charter->release_key, owner_release_key, sizeof charter->release_key);
        bench_cut_power(board, cut);
        (void)transfer(RASURA_PURPOSE_RELEASE_KEY, new_key);
        was_cut = (unsigned long)bench_power_up(board);
        CHECK(visitor_boot());
        visitor_reset();
        if (read_record()->release_key[0] != new_key[0]) {
            CHECK(was_cut && transfer(RASURA_PURPOSE_RELEASE_KEY, new_key) == RASURA_OK);
        }
        CHECK(visitor_install(2, 0) == RASURA_ERROR_SIGNATURE);
        memcpy(charter->release_key, new_key, sizeof new_key);
        CHECK(visitor_install(2, 0) == RASURA_OK);
    }
}

static rasura_enrolment enrolment(void)
{
    CHECK(visitor_bare(RASURA_MESSAGE_HELLO) == RASURA_OK);
    return (rasura_enrolment)hello->enrolment;
}

/* Cuts an enrolment with `charter` at each operation, and leaves the device enrolled. */
static void cut_each_step_of_an_enrolment(void)
{
    static bench before;
    before = *board;
    for (unsigned long cut = 0, was_cut = 1; was_cut; cut++) {
        *board = before;
        visitor_reset();
        bench_cut_power(board, cut);
        (void)visitor_take(&keys);
        was_cut = (unsigned long)bench_power_up(board);
        visitor_reset();
        CHECK(enrolment() == RASURA_LOCKED || (was_cut && visitor_take(&keys) == RASURA_OK));
        CHECK(enrolment() == RASURA_LOCKED &&
              hello->device_id[0] == charter->identity.device_id[0]);
        const rasura_record_answer *found = read_record();
        CHECK(found && memcmp(found->release_key, charter->release_key, sizeof new_key) == 0);
    }
}

static void a_sold_device_keeps_nothing_of_its_seller_after_any_cut(int kind)
{
    static bench before;
    uint8_t record[RASURA_OWN_RECORD_BYTES], salt[RASURA_KEY_BYTES];
    visitor_unbox(kind);
    cut_each_step_of_an_enrolment();
    const rasura_shared_keys sellers = keys;
    memset(record, 7, sizeof record);
    CHECK(install_number(1, 5) == RASURA_OK && write_record(7, count()) == RASURA_OK);
    scribble_on_data();
    if (rasura_journal_read(salt, sizeof salt, &device->journal, RASURA_RECORD_SALT) != RASURA_OK) {
        memcpy(salt, ((const rasura_charter *)device->identity.start)->entropy, sizeof salt);
    }
    before = *board;
    for (unsigned long cut = 0, was_cut = 1; was_cut; cut++) {
        *board = before;
        visitor_reset();
        bench_cut_power(board, cut);
        (void)transfer(RASURA_PURPOSE_NEW_OWNER, no_key);
        was_cut = (unsigned long)bench_power_up(board);
        visitor_reset();
        if (enrolment() == RASURA_LOCKED) {
            CHECK(was_cut && transfer(RASURA_PURPOSE_NEW_OWNER, no_key) == RASURA_OK);
        }
        CHECK(enrolment() == RASURA_BLANK && rasura_all(hello->device_id, 0, RASURA_ID_BYTES));
        CHECK(!flash_holds("readings", 8) && !read_record() && !visitor_boot());
        CHECK(visitor_bare(RASURA_MESSAGE_READ_SRAM) == RASURA_ERROR_STATE);
        CHECK(visitor_bare(RASURA_MESSAGE_SHARED_KEYS) == RASURA_ERROR_STATE);
    }
    CHECK(!flash_holds(record, sizeof record) && !flash_holds(salt, sizeof salt));

    charter->identity.device_id[0] = 0xb1;
    charter->entropy[0] = 1;
    memcpy(charter->release_key, new_key, sizeof new_key);
    cut_each_step_of_an_enrolment();
    CHECK(memcmp(keys.order_key, sellers.order_key, sizeof keys.order_key) != 0);
    CHECK(install_number(2, 0) == RASURA_OK && visitor_boot());
    visitor_reset();
    CHECK(visitor_erase() == RASURA_OK && read_record()->device_id[0] == 0xb1);
    CHECK(transfer(RASURA_PURPOSE_NEW_OWNER, no_key) == RASURA_OK && enrolment() == RASURA_BLANK);
}

static void without_a_random_source_no_order_serves_twice_or_outlasts_a_boot(void)
{
    rasura_erase_request request = {.protocol = RASURA_PROTOCOL_POSE_RANDOM,
                                    .hash = RASURA_HASH_SHA256,
                                    .memories = RASURA_ERASE_RAM};
    set_up(VISITOR_LATCH | VISITOR_NO_RANDOM);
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
    set_up(kind);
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
    set_up(VISITOR_SIGNED);
    store_le32(record.order.order_count, count());
    memcpy(bytes, &record, sizeof record);
    rasura_hkdf_extract(bytes + sizeof record, keys.order_key, RASURA_KEY_BYTES, bytes,
                        sizeof record);
    CHECK(visitor_message(bytes, sizeof bytes) == RASURA_ERROR_UNSUPPORTED && !read_record());
    CHECK(visitor_approve(&order.package, sizeof order.package, no_key) == RASURA_ERROR_STATE);
    CHECK(visitor_erase() == RASURA_OK && visitor_install(2, 0) == RASURA_OK && visitor_boot());
}

int main(void)
{
    for (const int *kind = kinds; kind < kinds + sizeof kinds / sizeof *kinds; kind++) {
        each_enrolment_draws_another_secret(*kind);
        no_altered_order_is_obeyed(*kind);
        the_order_key_alone_installs_nothing(*kind);
        an_approval_outlasts_the_erasure_of_a_restore(*kind);
        a_transfer_needs_the_consent_for_just_that_order(*kind);
    }
    no_order_goes_below_the_security_number(VISITOR_PUF);
    a_signature_comes_whole_and_in_order_and_may_be_repeated();
    an_erasure_leaves_nothing_that_went_through_the_vault();
    without_isolation_the_pages_fill_up_and_keep_the_last_record();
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
        the_record_outlasts_a_restore_and_any_cut_in_its_writing(kinds[i]);
        after_any_cut_just_one_release_key_holds(kinds[i]);
        a_sold_device_keeps_nothing_of_its_seller_after_any_cut(kinds[i]);
        if (kinds[i] != VISITOR_OPEN) {
            no_cut_in_an_erasure_loses_the_key_or_the_record(kinds[i]);
        }
    }
    visitor_power_off();
    return 0;
}
