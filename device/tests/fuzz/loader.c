/* The whole loader, over its line and through its entry point, and the agent behind a latch. */
#include <stdlib.h>
#include <string.h>

#include "../support/visitor.h"
#include "fuzz.h"
#include "rasura/bytes.h"
#include "rasura/ownership.h"

enum {
    STEPS = 12
};

static rasura_shared_keys keys;
static bench enrolled;

/* Puts back a locked device with an application. A run of the fuzzer uses one kind only. */
static void restore(int kind)
{
    if (!rom.ram) {
        visitor_enrol(&keys, kind);
        CHECK(visitor_install(1, 0) == RASURA_OK);
        rom.owner.board.operations = 0;
        enrolled = rom.owner.board;
    }
    visitor_power_off();
    rom.owner.board = enrolled;
}

static int is_unchanged(rasura_region region)
{
    const size_t at = (size_t)(region.start - (uint8_t *)rom.owner.board.flash);
    return memcmp(region.start, (uint8_t *)enrolled.flash + at, region.length) == 0;
}

/* Of any type, and mostly of a length that some message has. */
static size_t stray_message(tape *from, uint8_t out[256])
{
    static const uint8_t lengths[] = {2,
                                      18,
                                      sizeof(rasura_boot_question),
                                      sizeof(rasura_restart_request),
                                      sizeof(rasura_vault_call),
                                      2 + sizeof(rasura_charter) + RASURA_WORD_BYTES,
                                      2 + sizeof(rasura_package),
                                      2 + sizeof(rasura_consent),
                                      sizeof(rasura_transfer_order) + RASURA_DIGEST_BYTES};
    const size_t kind = tape_below(from, 28);
    const size_t choice = tape_below(from, sizeof lengths + 1);
    const size_t length = choice < sizeof lengths ? lengths[choice] : tape_byte(from);
    memset(out, 0, 256);
    out[0] = (uint8_t)(kind < 24 ? 1 + kind : RASURA_MESSAGE_LOCAL + kind - 24);
    out[1] = RASURA_MESSAGE_VERSION;
    (void)tape_edit(from, out, 256);
    return length;
}

/* Starts a job in the owner's name, and leaves it open to whatever comes next. */
static rasura_status begin_job(tape *from)
{
    rasura_erase_request erase = {.protocol = RASURA_PROTOCOL_POSE_RANDOM,
                                  .hash = RASURA_HASH_SHA256,
                                  .memories = (uint8_t)tape_below(from, 4)};
    rasura_install_order order = visitor_order(2, 0);
    if (erase.memories) {
        return visitor_command(RASURA_MESSAGE_ERASE, &erase, sizeof erase);
    }
    (void)visitor_approve(&order.package, sizeof order.package, owner_release_key);
    return visitor_command(RASURA_MESSAGE_INSTALL, &order, sizeof order);
}

/* Without the owner's order flash stays as it is. With it or without, the identity does, no key
 * is sent, and nothing starts but an image that the owner signed. */
static int fuzz_visit(tape *from, int kind)
{
    const rasura_device *device = &rom.owner.device;
    uint8_t bytes[256];
    int ordered = 0;
    restore(kind);
    visitor_reset();
    for (int step = 0; step < STEPS && !rom.has_left; step++) {
        const size_t length = stray_message(from, bytes);
        switch (tape_below(from, 12)) {
        case 0:
            visitor_silence();
            break;
        case 1:
            visitor_bytes(bytes, length);
            break;
        case 2:
            ordered |= begin_job(from) == RASURA_OK;
            break;
        case 3:
            (void)visitor_frame(RASURA_OP_BAUD, 100 * (uint32_t)tape_below(from, 11000), NULL, 0);
            break;
        case 4:
        case 5:
            if (visitor_message(bytes, length) == RASURA_OK && rom.reply_length) {
                CHECK(bytes[0] == RASURA_MESSAGE_HELLO || bytes[0] == RASURA_MESSAGE_GENERATION ||
                      bytes[0] == RASURA_MESSAGE_READ_RECORD);
            }
            break;
        default: {
            const uint32_t value = tape_byte(from) ? (uint32_t)tape_below(from, 65536) : rom.value;
            (void)visitor_frame((int)tape_below(from, 18), value, bytes, length & ~(size_t)3);
        }
        }
        CHECK(rom.baud >= VISITOR_BAUD && rom.baud <= VISITOR_MAX_BAUD);
        CHECK(ordered || rom.has_left || rom.owner.board.operations == 0);
    }
    CHECK(is_unchanged(device->identity));
    CHECK(!rom.has_left || (is_unchanged(device->slot) && rom.baud == VISITOR_BAUD));
    const int has_left = rom.has_left;
    visitor_power_off();
    return has_left;
}

int fuzz_visit_puf(tape *from)
{
    return fuzz_visit(from, VISITOR_PUF);
}

int fuzz_visit_latch(tape *from)
{
    return fuzz_visit(from, VISITOR_LATCH);
}

/* A call changes nothing outside its buffer but the journal. */
int fuzz_call(tape *from)
{
    const rasura_device *device = &rom.owner.device;
    uint8_t bytes[256];
    restore(VISITOR_PUF);
    const size_t length = stray_message(from, bytes);
    const size_t capacity = VISITOR_BANK_BYTES - tape_below(from, VISITOR_BANK_BYTES);
    const size_t at = VISITOR_BANK_BYTES - capacity + tape_below(from, 2);
    memset(rom.bank, 0x55, VISITOR_BANK_BYTES);
    memcpy(rom.bank + at, bytes, VISITOR_BANK_BYTES - at);
    const int32_t result = rasura_loader_call(&rom.loader, rom.bank + at, length, capacity);
    CHECK(result < 0 || ((size_t)result <= capacity && at + capacity <= VISITOR_BANK_BYTES));
    CHECK(rasura_all(rom.bank, 0x55, at));
    CHECK(is_unchanged(device->identity) && is_unchanged(device->slot));
    return result >= 0;
}

/* Only an unaltered request restarts the device, and nothing else changes what the agent claims. */
int fuzz_handover(tape *from)
{
    static rasura_handover booted;
    rasura_restart_request restart = {{RASURA_MESSAGE_RESTART, 1}, 0, {9}, {0}};
    uint8_t bytes[256];
    if (!booted.has_keys) {
        restore(VISITOR_LATCH);
        CHECK(visitor_boot());
        visitor_power_off();
        booted = rom.block;
    }
    rasura_handover block = booted;
    rasura_restart_mac(restart.mac, block.boot_key, &restart);
    const int strays = tape_byte(from) & 1;
    const mutant sent = strays ? tape_mutant(from, bytes, stray_message(from, bytes))
                               : tape_mutant(from, &restart, sizeof restart);
    const size_t capacity = sent.length + tape_byte(from);
    rasura_message message = {malloc(capacity ? capacity : 1), sent.length, capacity};
    rasura_copy(message.bytes, sent.bytes, sent.length);
    const int served = rasura_handover_serve(&block, &message) == RASURA_OK;
    CHECK(message.length <= capacity);
    CHECK(rasura_handover_wants_restart(&block) == (!strays && !sent.differs));
    CHECK(memcmp(&block.claims, &booted.claims, sizeof block.claims) == 0);
    free(sent.bytes);
    free(message.bytes);
    return served;
}
