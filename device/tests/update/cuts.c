/* update_cuts [CUTS]: cuts power during each flash operation of each stage of an update, tearing
 * it, and then twice more, at seeded operations of the recovery. It does each again with a bit of
 * staging changed while the power is off. With CUTS it takes only about that many of a stage. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "field.h"
#include "rasura/bytes.h"

static parcel package;

static int has_marks(uint8_t marks)
{
    return field_condition().marks == marks;
}

static int is_up(void)
{
    return field.board.powered && field.running;
}

static void reset(void)
{
    (void)field_boot();
}

static void ready_an_install(void)
{
    field_pack(&package, NEW, RASURA_ACTION_INSTALL);
}

static void download(void)
{
    CHECK(field_send(&package) == RASURA_OK || !field.board.powered);
}

static void send_an_install(void)
{
    ready_an_install();
    download();
}

static void send_a_smaller_one(void)
{
    field_pack(&package, NEXT, RASURA_ACTION_INSTALL);
    download();
}

static void begin_a_trial(void)
{
    send_an_install();
    CHECK(field_boot() == NEW);
}

static void spend_the_trial(void)
{
    begin_a_trial();
    while (field_condition().trial_boots) {
        CHECK(field_boot() == NEW);
    }
}

static void confirm(void)
{
    const rasura_staged_order order = field_confirmation(field.running);
    if (field_deliver(&order) == RASURA_OK) {
        reset();
    }
}

static void miss_the_deadline(void)
{
    CHECK(rasura_updater_tick(&field.updater, FIELD_SECONDS * 1000));
    if (field.board.powered) {
        reset();
    }
}

static void send_a_restore(void)
{
    field_pack(&package, NEW, RASURA_ACTION_RESTORE);
    CHECK(rasura_state_mark(&field_device, 0, RASURA_MARK_TAMPERED) == RASURA_OK);
    download();
}

static void visit(void)
{
    CHECK(field_visit(&package.order, &package) == RASURA_OK || !field.board.powered);
}

static void spoil_the_slot(void)
{
    begin_a_trial();
    field_device.slot.start[9] ^= 1;
}

/* What follows gets a device that has restarted since the cut, and carries on as a verifier would.
 * Cuts can spend a trial's boots, so an install may have come back out. */
static void ends_installed(void)
{
    const int release = package.order.update.terms.install_id[0];
    if (field.running == OLD && has_marks(RASURA_MARK_REVERTED)) {
        CHECK(field_condition().setback == RASURA_SETBACK_BOOTS_SPENT && field_has_its_data());
        return;
    }
    if (field.running == OLD) {
        CHECK(has_marks(0));
        field_pack(&package, release, RASURA_ACTION_INSTALL);
        download();
        reset();
    }
    CHECK(field.running == release && (has_marks(RASURA_MARK_TRIAL) || has_marks(0)));
    confirm();
    CHECK(field.running == release && has_marks(0) && field_has_its_data());
    CHECK(field_condition().security_number[0] == release);
}

static void ends_swapped(void)
{
    CHECK(field.running != OLD || has_marks(RASURA_MARK_REVERTED));
    ends_installed();
}

static void ends_reverted(void)
{
    if (field.running == NEW) {
        miss_the_deadline();
    }
    CHECK(field.running == OLD && has_marks(RASURA_MARK_REVERTED) && field_has_its_data());
    CHECK(field_condition().security_number[0] == OLD);
}

static void ends_fallen_back(void)
{
    CHECK(field.running == OLD && has_marks(RASURA_MARK_REVERTED | RASURA_MARK_TAMPERED));
    CHECK(field_has_its_data());
}

static void ends_restored(void)
{
    const rasura_region *data = &field_device.data, *staging = &field_loader.staging;
    CHECK(field.running == NEW && has_marks(RASURA_MARK_RESTORED));
    CHECK(rasura_flash_is_blank(field_device.port, data->start, data->length));
    CHECK(rasura_flash_is_blank(field_device.port, staging->start, staging->length));
}

typedef struct stage {
    const char *name;
    void (*set_up)(void), (*run)(void), (*check)(void);
    int survives_any_change; /* of one bit; a plain copy has no other image to turn to */
} stage;

static const stage stages[] = {
    {"download", ready_an_install, download, ends_installed, 1},
    {"swap", send_an_install, reset, ends_swapped, 1},
    {"swap for a smaller image", send_a_smaller_one, reset, ends_swapped, 1},
    {"install on a wire", ready_an_install, visit, ends_installed, 1},
    {"confirmation", begin_a_trial, confirm, ends_swapped, 1},
    {"revert", spend_the_trial, reset, ends_reverted, 0},
    {"revert at the deadline", begin_a_trial, miss_the_deadline, ends_reverted, 0},
    {"fall-back", spoil_the_slot, reset, ends_fallen_back, 0},
    {"restore", send_a_restore, reset, ends_restored, 0},
};

/* A dry run says how many operations the recovery has, so that each cut lands in it. */
static void cut_the_recovery(const stage *which)
{
    static fielded before;
    before = field;
    for (int is_dry = 1; is_dry >= 0; is_dry--) {
        const unsigned long count = field.board.operations - before.board.operations;
        field = before;
        if (count) {
            bench_cut_power(&field.board, seeded_word() % count);
        }
        reset();
        if (which->run == download && is_up() && field.running == OLD) {
            download();
        }
    }
}

static unsigned long sweep(const stage *which, unsigned long most)
{
    static fielded start, cut;
    static parcel first;
    which->set_up();
    start = field;
    first = package;
    which->run();
    const unsigned long count = field.board.operations - start.board.operations;
    const unsigned long stride = most ? count / most + 1 : 1;
    CHECK(stride > 0);
    unsigned long cuts = 0;
    for (unsigned long at = 0; at < count; at += stride, cuts++) {
        field = start;
        package = first;
        bench_cut_power(&field.board, at + seeded_word() % (count - at < stride ? 1 : stride));
        which->run();
        CHECK(!field.board.powered);
        cut = field;

        const rasura_region *staging = &field_loader.staging;
        staging->start[seeded_word() % staging->length] ^= 1;
        CHECK(field_boot() || !which->survives_any_change);

        field = cut;
        for (int again = 0; again < 2 && !is_up(); again++) {
            cut_the_recovery(which);
        }
        CHECK(is_up() || field_boot());
        (void)bench_power_up(&field.board);
        which->check();
    }
    return cuts;
}

int main(int count, char **arguments)
{
    const unsigned long most = count > 1 ? strtoul(arguments[1], NULL, 10) : 0;
    for (unsigned shape = 0; shape < FIELD_SHAPES; shape++) {
        for (size_t i = 0; i < sizeof stages / sizeof *stages; i++) {
            const char *name = field_deploy(shape);
            printf("%s: %s: ", name, stages[i].name);
            (void)fflush(stdout);
            printf("%lu\n", sweep(&stages[i], most));
        }
    }
    return 0;
}
