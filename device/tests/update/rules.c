/* What the ROM and the agent take and refuse in an update, behind a latch and with a callable ROM.
 */
#include <string.h>

#include "field.h"
#include "rasura/bytes.h"

static parcel package;
static rasura_package *const manifest = (rasura_package *)package.bytes;
static rasura_update_order *const order = &package.order.update;

static uint32_t order_count(void)
{
    return rasura_load_le32(field_condition().order_count);
}

static int reports(uint8_t marks, int setback)
{
    return field_condition().marks == marks && field_condition().setback == setback;
}

static void try_out(int release)
{
    field_pack(&package, release, RASURA_ACTION_INSTALL);
    CHECK(field_send(&package) == RASURA_OK && rasura_updater_wants_restart(&field.updater));
    CHECK(field_boot() == release && reports(RASURA_MARK_TRIAL, 0));
}

static rasura_status confirm(int release)
{
    const rasura_staged_order confirmation = field_confirmation(release);
    return field_deliver(&confirmation);
}

static void install(int release)
{
    try_out(release);
    CHECK(confirm(release) == RASURA_OK && field_boot() == release && reports(0, 0));
}

/* The order is spent, and the slot was not so much as erased. */
static void is_refused(rasura_status why)
{
    const int release = field.running;
    const uint32_t count = order_count();
    field_plant(&package);
    const unsigned long operations = field.board.operations;
    CHECK(field_boot() == release && reports(0, -why) && order_count() == count + 1);
    CHECK(field.board.operations - operations < 200 && field_has_its_data());
}

static void is_ignored(void)
{
    const int release = field.running;
    const uint32_t count = order_count();
    field_plant(&package);
    CHECK(field_boot() == release && order_count() == count && field_has_its_data());
}

static void a_bad_package_never_reaches_the_slot(void)
{
    static const struct {
        size_t at;
        int is_signed;
        rasura_status refusal;
    } changes[] = {
        {offsetof(rasura_package, version), 0, RASURA_ERROR_SIGNATURE},
        {sizeof(rasura_package) + 5000, 0, RASURA_ERROR_SIGNATURE},
        {RASURA_PACKAGE_HEAD_BYTES + 100, 0, RASURA_ERROR_DIGEST},
        {offsetof(rasura_package, heading.purpose), 1, RASURA_ERROR_MALFORMED},
        {offsetof(rasura_package, board), 1, RASURA_ERROR_ADDRESSEE},
        {offsetof(rasura_package, size) + 3, 1, RASURA_ERROR_MALFORMED},
        {offsetof(rasura_package, security_number), 1, RASURA_ERROR_DOWNGRADE},
        {offsetof(rasura_package, rank), 1, RASURA_ERROR_DOWNGRADE},
    };
    for (int action = RASURA_ACTION_INSTALL; action <= RASURA_ACTION_RESTORE; action++) {
        for (size_t i = 0; i < sizeof changes / sizeof *changes; i++) {
            field_pack(&package, NEW, (rasura_action)action);
            package.bytes[changes[i].at] ^= NEW;
            if (changes[i].is_signed) {
                field_sign(&package);
            }
            is_refused(changes[i].refusal);
        }
    }
}

static void the_order_key_alone_installs_nothing(void)
{
    field_pack(&package, NEW, RASURA_ACTION_INSTALL);
    package.bytes[RASURA_PACKAGE_HEAD_BYTES] ^= 1;
    rasura_sha256_hash(manifest->digest, package.bytes + RASURA_PACKAGE_HEAD_BYTES,
                       rasura_load_le32(manifest->size));
    rasura_sha256_hash(order->subject, manifest, sizeof *manifest);
    field_authenticate(&package.order);
    is_refused(RASURA_ERROR_SIGNATURE);

    field_pack(&package, NEW, RASURA_ACTION_INSTALL);
    order->action = RASURA_ACTION_RESTORE;
    field_authenticate(&package.order);
    is_refused(RASURA_ERROR_SIGNATURE);

    /* Nor does it make a consent serve twice, or an install wipe the data. */
    field_pack(&package, NEW, RASURA_ACTION_RESTORE);
    order->order.order_count[0]--;
    field_sign(&package);
    order->order.order_count[0]++;
    field_authenticate(&package.order);
    is_refused(RASURA_ERROR_SIGNATURE);

    field_pack(&package, NEW, RASURA_ACTION_INSTALL);
    order->terms.flags = RASURA_INSTALL_WIPE_DATA;
    field_authenticate(&package.order);
    is_refused(RASURA_ERROR_MALFORMED);
}

static void an_order_that_is_altered_or_replayed_is_ignored(void)
{
    for (size_t at = 0; at < sizeof package.order; at += 5) {
        field_pack(&package, NEW, RASURA_ACTION_INSTALL);
        ((uint8_t *)&package.order)[at] ^= 1;
        is_ignored();
    }
    try_out(NEW);
    CHECK(rasura_updater_reject(&field.updater) == RASURA_OK && field_boot() == OLD);
    is_ignored();
    CHECK(field_visit(&package.order, NULL) == RASURA_ERROR_STALE);
}

static void no_order_goes_below_the_security_number(void)
{
    try_out(NEW);
    CHECK(field_condition().security_number[0] == OLD);
    CHECK(confirm(NEW) == RASURA_OK && field_boot() == NEW);
    field_pack(&package, OLD, RASURA_ACTION_INSTALL);
    order->terms.flags = RASURA_INSTALL_DOWNGRADE;
    field_sign(&package);
    is_refused(RASURA_ERROR_DOWNGRADE);
}

static void a_trial_has_its_boots_and_its_watchdog(void)
{
    CHECK(field.watchdog == 0 && !rasura_updater_tick(&field.updater, UINT32_MAX));
    try_out(NEW);
    for (int left = FIELD_BOOTS - 1; left >= 0; left--) {
        CHECK(field.running == NEW && field.watchdog == FIELD_WATCHDOG_SECONDS);
        CHECK(field_condition().trial_boots == left && rasura_updater_on_trial(&field.updater));
        (void)field_boot();
    }
    CHECK(field.running == OLD && field.watchdog == 0);
    CHECK(reports(RASURA_MARK_REVERTED, RASURA_SETBACK_BOOTS_SPENT));
    CHECK(confirm(NEW) == RASURA_ERROR_ADDRESSEE);
    install(NEW);
}

static void a_trial_ends_at_its_deadline_unless_it_is_confirmed(void)
{
    try_out(NEW);
    for (int tick = 1; tick < FIELD_SECONDS * 4; tick++) {
        CHECK(!rasura_updater_tick(&field.updater, 250));
    }
    CHECK(rasura_updater_tick(&field.updater, 250) && confirm(NEW) == RASURA_ERROR_STATE);
    CHECK(field_boot() == OLD && reports(RASURA_MARK_REVERTED, RASURA_SETBACK_DEADLINE));

    try_out(NEW);
    field.updater.withholds_confirmation = 1;
    CHECK(confirm(NEW) == RASURA_ERROR_BUSY);
    field.updater.withholds_confirmation = 0;
    CHECK(confirm(NEW) == RASURA_OK && confirm(NEW) == RASURA_OK);
    CHECK(!rasura_updater_tick(&field.updater, UINT32_MAX));
    CHECK(rasura_updater_reject(&field.updater) == RASURA_ERROR_STATE);
    CHECK(field_boot() == NEW && reports(0, 0) && field.watchdog == 0);
}

static void an_application_cannot_confirm_itself(void)
{
    try_out(NEW);
    rasura_staged_order forged = field_confirmation(NEW);
    forged.mac[0] ^= 1;
    (void)field_deliver(&forged);
    for (int boot = 0; boot < FIELD_BOOTS; boot++) {
        (void)field_boot();
    }
    CHECK(field.running == OLD);
}

static void no_package_is_taken_before_the_rom_has_seen_the_confirmation(void)
{
    try_out(NEW);
    field_pack(&package, NEXT, RASURA_ACTION_INSTALL);
    CHECK(field_stage(&package) == RASURA_ERROR_STATE);
    CHECK(confirm(NEW) == RASURA_OK && !rasura_updater_wants_restart(&field.updater));
    if (field_loader.boot_counter.length) {
        CHECK(field_stage(&package) == RASURA_ERROR_BUSY);
        CHECK(rasura_updater_wants_restart(&field.updater) && field_boot() == NEW);
    }
    CHECK(reports(0, 0));
    install(NEXT);
}

static void a_new_image_stays_if_the_old_one_is_spoiled(void)
{
    try_out(NEW);
    field_places.old_image.start[40] ^= 1;
    CHECK(rasura_updater_reject(&field.updater) == RASURA_OK);
    for (int boot = 0; boot <= FIELD_BOOTS; boot++) {
        CHECK(field_boot() == NEW && reports(RASURA_MARK_TRIAL, RASURA_SETBACK_NO_WAY_BACK));
    }
    CHECK(field.watchdog == 0 && !rasura_updater_tick(&field.updater, UINT32_MAX));
    install(NEXT);
}

static void a_spoiled_slot_gives_way_only_as_the_security_number_allows(void)
{
    static fielded before;
    before = field;
    install(NEW);
    field_device.slot.start[0] ^= 1;
    CHECK(field_boot() == 0);

    field = before;
    field_pack(&package, NEXT, RASURA_ACTION_INSTALL);
    manifest->security_number[0] = OLD;
    field_sign(&package);
    CHECK(field_send(&package) == RASURA_OK && field_boot() == NEXT && confirm(NEXT) == RASURA_OK);
    field_device.slot.start[field_device.slot.length - 1] = 0;
    CHECK(field_boot() == OLD);
    CHECK(reports(RASURA_MARK_REVERTED | RASURA_MARK_TAMPERED, RASURA_SETBACK_BAD_SLOT));
}

static void only_a_restore_clears_what_an_update_finds(void)
{
    field_pack(&package, NEXT, RASURA_ACTION_INSTALL);
    order->trial.boots = 0;
    field_sign(&package);
    CHECK(field_send(&package) == RASURA_OK);
    field_device.slot.start[field_device.slot.length - 1] = 0;
    CHECK(field_boot() == NEXT && reports(RASURA_MARK_TAMPERED, 0) && field_has_its_data());

    const uint8_t chosen[8] = "malware";
    CHECK(rasura_journal_write(&field_device.journal, RASURA_RECORD_CHECKPOINT_LOG, chosen,
                               sizeof chosen) == RASURA_OK);
    field_pack(&package, NEXT, RASURA_ACTION_RESTORE);
    CHECK(field_send(&package) == RASURA_OK);
    memcpy(field.ram + 400, chosen, sizeof chosen);
    memcpy(field_device.data.start + 400, chosen, sizeof chosen);
    CHECK(field_boot() == NEXT && reports(RASURA_MARK_RESTORED, 0));
    for (size_t at = 0; at < sizeof field - sizeof chosen; at++) {
        CHECK(memcmp((const uint8_t *)&field + at, chosen, sizeof chosen) != 0);
    }
    CHECK(rasura_all(field.block.before_checkpoint_key, 0, RASURA_KEY_BYTES));
}

static unsigned erasures[BENCH_FLASH_BYTES / BENCH_PAGE_BYTES];
static rasura_status (*erase)(void *, uint8_t *);

static rasura_status count_and_erase(void *context, uint8_t *page)
{
    erasures[(page - (uint8_t *)field.board.flash) / BENCH_PAGE_BYTES]++;
    return erase(context, page);
}

static void a_swap_erases_once_each_sector_that_an_image_reaches(void)
{
    rasura_port *port = (rasura_port *)field_device.port;
    const rasura_region regions[] = {field_device.slot, field_places.old_image};
    field_pack(&package, NEXT, RASURA_ACTION_INSTALL);
    CHECK(field_send(&package) == RASURA_OK);
    memset(erasures, 0, sizeof erasures);
    erase = port->erase;
    port->erase = count_and_erase;
    CHECK(field_boot() == NEXT);
    for (const rasura_region *region = regions; region < regions + 2; region++) {
        for (size_t at = 0; at < region->length; at += rasura_flash_sector(port, region->start)) {
            const size_t page = (size_t)(region->start + at - (uint8_t *)field.board.flash);
            CHECK(erasures[page / BENCH_PAGE_BYTES] == (at < field_device.slot.length / 8 * 5));
        }
    }
}

static unsigned failures;

static rasura_status fail_in_the_slot(void *context, uint8_t *page)
{
    const rasura_region *slot = &field_device.slot;
    if (failures && page == slot->start + slot->length / 2) {
        failures--;
        return RASURA_ERROR_HARDWARE;
    }
    return erase(context, page);
}

static void a_move_that_fails_with_no_reset_is_tried_again_but_not_for_ever(void)
{
    rasura_port *port = (rasura_port *)field_device.port;
    erase = port->erase;
    port->erase = fail_in_the_slot;
    field.waits = 100;
    failures = 4;
    try_out(NEW);
    CHECK(!failures && field.watchdog == FIELD_WATCHDOG_SECONDS);

    failures = 100;
    CHECK(rasura_updater_reject(&field.updater) == RASURA_OK && field_boot() == 0);
    CHECK(failures > 80);
    failures = 2;
    field.waits = 1;
    CHECK(field_boot() == OLD && reports(RASURA_MARK_REVERTED, RASURA_SETBACK_REJECTED));
}

static void a_download_goes_on_after_a_restart_and_takes_pieces_in_order(void)
{
    rasura_updater *updater = &field.updater;
    field_pack(&package, NEW, RASURA_ACTION_INSTALL);
    CHECK(rasura_updater_put(updater, 0, package.bytes, 64) == RASURA_ERROR_STATE);
    CHECK(field_stage(&package) == RASURA_OK);
    CHECK(rasura_updater_put(updater, 64, package.bytes + 64, 64) == RASURA_OK);
    CHECK(updater->reached == 0);
    CHECK(rasura_updater_put(updater, 0, package.bytes, 63) == RASURA_OK);
    CHECK(rasura_updater_put(updater, 10, package.bytes + 10, 8990) == RASURA_OK);
    CHECK(rasura_updater_put(updater, package.size, package.bytes, 1) == RASURA_ERROR_MALFORMED);
    CHECK(field_stage(&package) == RASURA_OK && rasura_load_le32(field_status.reached) == 9000);
    CHECK(field_deliver(&package.order) == RASURA_ERROR_STATE);

    CHECK(field_boot() == OLD && field_stage(&package) == RASURA_OK);
    CHECK(rasura_load_le32(field_status.reached) == 8192);
    CHECK(field_download(&package, 64) == RASURA_OK);
    CHECK(field_boot() == OLD && field_stage(&package) == RASURA_OK);
    CHECK(rasura_load_le32(field_status.reached) == package.size);

    /* A second order replaces the first. */
    CHECK(field_deliver(&package.order) == RASURA_OK);
    order->terms.install_id[1] = 1;
    field_authenticate(&package.order);
    CHECK(field_deliver(&package.order) == RASURA_OK && field_status.holds == order->action);
    CHECK(field_boot() == NEW && confirm(NEW) == RASURA_ERROR_ADDRESSEE);
    CHECK(!field_loader.boot_counter.length || field.block.claims.restart_nonce[0] == 9);
}

static void a_spoiled_or_cancelled_download_costs_no_order(void)
{
    const uint32_t count = order_count();
    field_pack(&package, NEW, RASURA_ACTION_INSTALL);
    CHECK(field_download(&package, RASURA_PIECE_MAX_BYTES) == RASURA_OK);
    field_places.package.start[9000] ^= 1;
    CHECK(field_deliver(&package.order) == RASURA_ERROR_DIGEST);
    CHECK(!rasura_updater_wants_restart(&field.updater) && field_send(&package) == RASURA_OK);

    package.size = 0;
    CHECK(field_stage(&package) == RASURA_OK && field_status.holds == 0);
    CHECK(field_boot() == OLD && order_count() == count);
    package.size = (uint32_t)field_places.package.length + 1;
    CHECK(field_stage(&package) == RASURA_ERROR_SPACE);
}

static void replayed_requests_cannot_wear_staging_out(void)
{
    field_pack(&package, NEW, RASURA_ACTION_INSTALL);
    package.bytes[0] ^= 1;
    const rasura_stage_request other = field_stage_request(&package);
    package.bytes[0] ^= 1;
    for (int round = 0; round < RASURA_FRESH_STARTS / 2; round++) {
        CHECK(field_ask(&other, sizeof other) == RASURA_OK && field_stage(&package) == RASURA_OK);
    }
    CHECK(field_download(&package, 100) == RASURA_OK);
    field_places.package.start[0] ^= 1;
    const unsigned long operations = field.board.operations;
    const unsigned feedings = field.feedings;
    CHECK(field_ask(&other, sizeof other) == RASURA_ERROR_BUSY);
    CHECK(field_send(&package) == RASURA_ERROR_BUSY && field.board.operations == operations);
    CHECK(field.feedings >= feedings + package.size / 4096);

    CHECK(!rasura_updater_tick(&field.updater, 3600000));
    CHECK(field_send(&package) == RASURA_ERROR_DIGEST);
    CHECK(field_send(&package) == RASURA_OK);
}

static void the_wire_confirms_a_trial_or_puts_another_in_its_place(void)
{
    try_out(NEW);
    field_pack(&package, NEXT, RASURA_ACTION_INSTALL);
    CHECK(field_visit(&package.order, &package) == RASURA_OK && field.running == NEXT);
    CHECK(rasura_updater_reject(&field.updater) == RASURA_OK && field_boot() == OLD);

    field_pack(&package, NEW, RASURA_ACTION_INSTALL);
    CHECK(field_visit(&package.order, NULL) == RASURA_OK && field_boot() == OLD);
    CHECK(reports(RASURA_MARK_REVERTED, RASURA_SETBACK_REJECTED)); /* as before that visit */
    package.bytes[package.size - 1] ^= 1;
    CHECK(field_visit(&package.order, &package) == RASURA_ERROR_DIGEST && field.running == OLD);

    try_out(NEW);
    const rasura_staged_order confirmation = field_confirmation(NEW);
    CHECK(field_visit(&confirmation, NULL) == RASURA_OK && field.running == NEW && reports(0, 0));
}

static uint32_t open_link(void)
{
    rasura_link_grant grant = {.tag = {RASURA_MESSAGE_LINK_KEY, RASURA_MESSAGE_VERSION}};
    rasura_message request = {(uint8_t *)&grant, sizeof grant.tag, sizeof grant};
    CHECK(field.updater.config->ask_rom(NULL, &request) == RASURA_OK);
    return rasura_load_le32(grant.epoch);
}

static void a_revert_repeats_no_epoch(void)
{
    const uint32_t before = open_link();
    try_out(NEW);
    (void)open_link();
    CHECK(rasura_updater_reject(&field.updater) == RASURA_OK && field_boot() == OLD);
    CHECK(open_link() > before);
}

int main(void)
{
    static void (*const tests[])(void) = {
        a_bad_package_never_reaches_the_slot,
        the_order_key_alone_installs_nothing,
        an_order_that_is_altered_or_replayed_is_ignored,
        no_order_goes_below_the_security_number,
        a_trial_has_its_boots_and_its_watchdog,
        a_trial_ends_at_its_deadline_unless_it_is_confirmed,
        an_application_cannot_confirm_itself,
        no_package_is_taken_before_the_rom_has_seen_the_confirmation,
        a_new_image_stays_if_the_old_one_is_spoiled,
        a_spoiled_slot_gives_way_only_as_the_security_number_allows,
        only_a_restore_clears_what_an_update_finds,
        a_swap_erases_once_each_sector_that_an_image_reaches,
        a_move_that_fails_with_no_reset_is_tried_again_but_not_for_ever,
        a_download_goes_on_after_a_restart_and_takes_pieces_in_order,
        a_spoiled_or_cancelled_download_costs_no_order,
        replayed_requests_cannot_wear_staging_out,
        the_wire_confirms_a_trial_or_puts_another_in_its_place,
        a_revert_repeats_no_epoch,
    };
    for (size_t i = 0; i < sizeof tests / sizeof *tests; i++) {
        (void)field_deploy(FIELD_LATCH);
        tests[i]();
        (void)field_deploy(FIELD_CALLABLE);
        tests[i]();
    }
    return 0;
}
