/* Whose a device is after any cut: enrolment, the owner's record, and transfers. */
#include <string.h>

#include "base/internal.h"
#include "support/check.h"
#include "support/visitor.h"

static const int kinds[] = {VISITOR_PUF, VISITOR_LATCH, VISITOR_OPEN,
                            VISITOR_LATCH | VISITOR_NO_RANDOM};
static const uint8_t new_key[RASURA_RELEASE_KEY_BYTES] = {0x77}, no_key[RASURA_RELEASE_KEY_BYTES];

static const rasura_device *const device = &rom.owner.device;
static const rasura_hello *const hello = (const rasura_hello *)rom.reply;
static bench *const board = &rom.owner.board;
static rasura_charter *const charter = (rasura_charter *)rom.owner.pages;
static rasura_shared_keys keys;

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
    return visitor_counted(RASURA_MESSAGE_TRANSFER, &order, sizeof order, visitor_count());
}

static rasura_status transfer(rasura_purpose purpose, const uint8_t *subject)
{
    RASURA_TRY(consent(purpose, subject, visitor_count(), charter->release_key));
    return order_transfer(purpose, subject);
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

static void no_cut_in_an_erasure_loses_the_key_or_the_record(int kind)
{
    static bench before;
    rasura_erase_request request = {.protocol = RASURA_PROTOCOL_POSE_RANDOM,
                                    .hash = RASURA_HASH_SHA256,
                                    .memories = RASURA_ERASE_FLASH};
    visitor_deploy(&keys, kind);
    CHECK(visitor_write_record(7, visitor_count()) == RASURA_OK &&
          visitor_install_number(2, 5) == RASURA_OK);
    before = *board;
    for (unsigned long cut = 0, was_cut = 1; was_cut; cut++) {
        *board = before;
        visitor_reset();
        bench_cut_power(board, cut);
        (void)visitor_command(RASURA_MESSAGE_ERASE, &request, sizeof request);
        was_cut = (unsigned long)bench_power_up(board);
        visitor_reset();
        CHECK(visitor_read_record()->record[0] == 7 && visitor_state().security_number[0] == 5);
    }
}

static void the_record_outlasts_a_restore_and_any_cut_in_its_writing(int kind)
{
    static bench before;
    visitor_deploy(&keys, kind);
    CHECK(rasura_all(visitor_read_record()->record, 0, RASURA_OWN_RECORD_BYTES));
    CHECK(visitor_write_record(7, visitor_count() + 1) == RASURA_ERROR_STALE);
    CHECK(visitor_write_record(7, visitor_count()) == RASURA_OK);
    CHECK(visitor_erase() == RASURA_OK && visitor_install(2, 0) == RASURA_OK);
    before = *board;
    for (unsigned long cut = 0, was_cut = 1; was_cut; cut++) {
        *board = before;
        bench_cut_power(board, cut);
        (void)visitor_write_record(8, visitor_count());
        was_cut = (unsigned long)bench_power_up(board);
        visitor_reset();
        const rasura_record_answer found = *visitor_read_record();
        CHECK(rasura_all(found.record, 8, sizeof found.record) ||
              (was_cut && rasura_all(found.record, 7, sizeof found.record)));
        CHECK(visitor_write_record(9, load_le32(found.order_count)) == RASURA_OK);
        CHECK(visitor_read_record()->record[0] == 9);
    }
}

static void without_isolation_the_pages_fill_up_and_keep_the_last_record(void)
{
    uint8_t written = 0;
    visitor_deploy(&keys, VISITOR_OPEN);
    while (visitor_write_record(written + 1, visitor_count()) == RASURA_OK) {
        written++;
    }
    CHECK(written == 15 && visitor_write_record(99, visitor_count()) == RASURA_ERROR_SPACE);
    CHECK(visitor_read_record()->record[0] == written && visitor_install(2, 0) == RASURA_OK);
    CHECK(transfer(RASURA_PURPOSE_NEW_OWNER, no_key) == RASURA_OK);
}

/* What the sender of a fill can leave: any image, and a record of it. */
static void a_transfer_needs_the_consent_for_just_that_order(int kind)
{
    visitor_deploy(&keys, kind);
    const unsigned long operations = board->operations;
    const rasura_purpose purpose = RASURA_PURPOSE_RELEASE_KEY;
    CHECK(order_transfer(purpose, new_key) == RASURA_ERROR_SIGNATURE);
    CHECK(consent(purpose, new_key, visitor_count(), new_key) == RASURA_ERROR_SIGNATURE);
    CHECK(consent(purpose, new_key, visitor_count() + 1, owner_release_key) == RASURA_OK);
    CHECK(order_transfer(purpose, new_key) == RASURA_ERROR_SIGNATURE);
    CHECK(consent(RASURA_PURPOSE_RESTORE, new_key, visitor_count(), owner_release_key) ==
          RASURA_OK);
    CHECK(order_transfer(RASURA_PURPOSE_RESTORE, new_key) == RASURA_ERROR_MALFORMED);
    CHECK(consent(purpose, new_key, visitor_count(), owner_release_key) == RASURA_OK);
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
    visitor_deploy(&keys, kind);
    before = *board;
    for (unsigned long cut = 0, was_cut = 1; was_cut; cut++) {
        *board = before;
        memcpy(charter->release_key, owner_release_key, sizeof charter->release_key);
        bench_cut_power(board, cut);
        (void)transfer(RASURA_PURPOSE_RELEASE_KEY, new_key);
        was_cut = (unsigned long)bench_power_up(board);
        CHECK(visitor_boot());
        visitor_reset();
        if (visitor_read_record()->release_key[0] != new_key[0]) {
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
        const rasura_record_answer *found = visitor_read_record();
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
    CHECK(visitor_install_number(1, 5) == RASURA_OK &&
          visitor_write_record(7, visitor_count()) == RASURA_OK);
    visitor_scribble_on_data();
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
        CHECK(!bench_holds(board, "readings", 8) && !visitor_read_record() && !visitor_boot());
        CHECK(visitor_bare(RASURA_MESSAGE_READ_SRAM) == RASURA_ERROR_STATE);
        CHECK(visitor_bare(RASURA_MESSAGE_SHARED_KEYS) == RASURA_ERROR_STATE);
    }
    CHECK(!bench_holds(board, record, sizeof record) && !bench_holds(board, salt, sizeof salt));

    charter->identity.device_id[0] = 0xb1;
    charter->entropy[0] = 1;
    memcpy(charter->release_key, new_key, sizeof new_key);
    cut_each_step_of_an_enrolment();
    CHECK(memcmp(keys.order_key, sellers.order_key, sizeof keys.order_key) != 0);
    CHECK(visitor_install_number(2, 0) == RASURA_OK && visitor_boot());
    visitor_reset();
    CHECK(visitor_erase() == RASURA_OK && visitor_read_record()->device_id[0] == 0xb1);
    CHECK(transfer(RASURA_PURPOSE_NEW_OWNER, no_key) == RASURA_OK && enrolment() == RASURA_BLANK);
}

int main(void)
{
    for (const int *kind = kinds; kind < kinds + sizeof kinds / sizeof *kinds; kind++) {
        each_enrolment_draws_another_secret(*kind);
        a_transfer_needs_the_consent_for_just_that_order(*kind);
    }
    without_isolation_the_pages_fill_up_and_keep_the_last_record();

    /* Cuts. A PUF has its slow key and its long pages, so it gets the widest writes. */
    static const bench_shape shapes[] = {{32, 1, 0}, {4, 0, 0}, {8, 1, 0}, {8, 1, 0}};
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++) {
        bench_next_shape = shapes[i];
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
