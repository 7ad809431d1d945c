/* What a worker could send: orders with any content under a good MAC, after the release key has
 * signed one thing. Nothing else is ever installed, and no other key takes that one's place. */
#include <string.h>

#include "../support/visitor.h"
#include "base/internal.h"
#include "fuzz.h"
#include "rasura/ownership.h"
#include "rasura/state.h"

static const rasura_device *const device = &rom.owner.device;
static rasura_state before;

static void restore(void)
{
    static bench enrolled;
    if (!rom.ram) {
        visitor_enrol(NULL, VISITOR_LATCH);
        CHECK(visitor_install(1, 0) == RASURA_OK);
        rom.owner.board.operations = 0;
        enrolled = rom.owner.board;
    }
    visitor_power_off();
    rom.owner.board = enrolled;
    rasura_state_read(&before, device);
    visitor_reset();
}

/* Edits an order, and gives it a good MAC. One that is refused must leave flash alone. */
static int is_obeyed(tape *from, void *order, size_t size)
{
    (void)tape_edit(from, order, size);
    memcpy(rom.owner.bytes, order, size);
    const size_t length = owner_sign(&rom.owner, size).length;
    const int obeyed = visitor_message(rom.owner.bytes, length) == RASURA_OK;
    CHECK(obeyed || rom.owner.board.operations == 0);
    visitor_power_off();
    return obeyed;
}

static rasura_counted counted(rasura_message_type type)
{
    rasura_counted order = {{(uint8_t)type, RASURA_MESSAGE_VERSION}, {0xd0}, {0}};
    memcpy(order.order_count, before.order_count, sizeof order.order_count);
    return order;
}

/* The manifest is edited before it is signed too. */
int fuzz_package(tape *from)
{
    rasura_install_order order = visitor_order(2, 0);
    restore();
    (void)tape_edit(from, (uint8_t *)&order.package, sizeof order.package);
    const rasura_package signed_for = order.package;
    (void)visitor_approve(&signed_for, sizeof signed_for, owner_release_key);
    CHECK(visitor_bare(RASURA_MESSAGE_HELLO) == RASURA_OK);
    memcpy(order.device_nonce, ((const rasura_hello *)rom.reply)->nonce, RASURA_NONCE_BYTES);
    (void)owner_command(&rom.owner, RASURA_MESSAGE_INSTALL, &order, sizeof order);
    if (!is_obeyed(from, &order, sizeof order)) {
        return 0;
    }
    const uint32_t size = load_le32(signed_for.size);
    CHECK(memcmp(&order.package, &signed_for, sizeof signed_for) == 0);
    CHECK(memcmp(&signed_for.heading, "rasura\1\1", sizeof signed_for.heading) == 0);
    CHECK(memcmp(signed_for.board, rom.loader.board, sizeof signed_for.board) == 0);
    CHECK(size && size <= device->slot.length && size % RASURA_WORD_BYTES == 0);
    return 1;
}

int fuzz_transfer(tape *from)
{
    rasura_consent consent;
    rasura_state after;
    restore();
    const rasura_purpose purpose =
        tape_byte(from) & 1 ? RASURA_PURPOSE_NEW_OWNER : RASURA_PURPOSE_RELEASE_KEY;
    const rasura_transfer_order meant = {counted(RASURA_MESSAGE_TRANSFER), (uint8_t)purpose, {7}};
    rasura_transfer_order order = meant;
    rasura_consent_for(&consent, purpose, &meant.order, meant.subject);
    const int is_whole = !tape_edit(from, (uint8_t *)&consent, sizeof consent);
    CHECK(visitor_approve(&consent, sizeof consent, owner_release_key) == RASURA_OK);
    const int obeyed = is_obeyed(from, &order, sizeof order);
    CHECK(!is_whole || obeyed == (memcmp(&order, &meant, sizeof order) == 0));
    rasura_state_read(&after, device);
    CHECK(memcmp(after.release_key, obeyed ? consent.subject : before.release_key,
                 sizeof after.release_key) == 0);
    return obeyed;
}

int fuzz_record(tape *from)
{
    uint8_t kept[RASURA_OWN_RECORD_BYTES];
    restore();
    const rasura_counted due = counted(RASURA_MESSAGE_WRITE_RECORD);
    rasura_record_order order = {due, {1}};
    const int obeyed = is_obeyed(from, &order, sizeof order);
    rasura_own_record_read(kept, device);
    CHECK(obeyed == (memcmp(&order.order, &due, sizeof due) == 0));
    CHECK(obeyed ? memcmp(kept, order.record, sizeof kept) == 0 : rasura_all(kept, 0, sizeof kept));
    return obeyed;
}
