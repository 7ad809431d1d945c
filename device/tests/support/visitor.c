#include "visitor.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "base/internal.h"
#include "check.h"
#include "rasura/bytes.h"
#include "rasura/hmac.h"
#include "rasura/sha256.h"
#include "release_key.h"

enum {
    PART_BYTES = 512,
    HEADER = RASURA_FRAME_HEADER_BYTES,
    FRAME_BYTES = HEADER + 2 * PART_BYTES + 4
};

visited rom;

static pthread_t thread;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t turned = PTHREAD_COND_INITIALIZER;
static int loaders_turn, has_thread, is_ending;
static const uint8_t *arriving;
static size_t arriving_bytes;

static void give_turn(int to_loader)
{
    CHECK(pthread_mutex_lock(&mutex) == 0);
    loaders_turn = to_loader;
    CHECK(pthread_cond_broadcast(&turned) == 0 && pthread_mutex_unlock(&mutex) == 0);
}

static void await_turn(int as_loader)
{
    CHECK(pthread_mutex_lock(&mutex) == 0);
    while (loaders_turn != as_loader) {
        CHECK(pthread_cond_wait(&turned, &mutex) == 0);
    }
    CHECK(pthread_mutex_unlock(&mutex) == 0);
}

static int receive(void *context, uint16_t timeout_ms)
{
    (void)context;
    if (!arriving_bytes) {
        rom.waits_ms = timeout_ms;
        give_turn(0);
        await_turn(1);
        if (is_ending) {
            pthread_exit(NULL);
        }
        if (!arriving_bytes) {
            return -1;
        }
    }
    arriving_bytes--;
    return *arriving++;
}

static void *run_loader(void *unused)
{
    if (rom.loader.boot_counter.length) {
        rasura_loader_boot_latched(&rom.loader, &rom.block);
    } else {
        rasura_loader_boot(&rom.loader, rom.loader.knock_ms);
    }
    rom.has_left = 1;
    give_turn(0);
    return unused;
}

void visitor_power_off(void)
{
    if (has_thread) {
        is_ending = 1;
        give_turn(1);
        CHECK(pthread_join(thread, NULL) == 0);
    }
    has_thread = is_ending = 0;
}

void visitor_reset(void)
{
    visitor_power_off();
    rom.has_left = 0;
    rom.baud = VISITOR_BAUD;
    arriving_bytes = 0;
    has_thread = loaders_turn = 1;
    CHECK(pthread_create(&thread, NULL, run_loader, NULL) == 0);
    await_turn(0);
}

void visitor_bytes(const uint8_t *bytes, size_t length)
{
    rom.owner.board.sent_length = 0;
    if (!rom.has_left) {
        arriving = bytes;
        arriving_bytes = length;
        give_turn(1);
        await_turn(0);
    }
}

void visitor_silence(void)
{
    visitor_bytes(NULL, 0);
}

int visitor_boot(void)
{
    visitor_reset();
    visitor_silence();
    visitor_silence();
    return rom.has_left;
}

static rasura_status read_answer(int operation)
{
    const bench *board = &rom.owner.board;
    uint8_t frame[FRAME_BYTES];
    size_t length = 0;
    for (size_t at = 0; at < board->sent_length; at++) {
        const uint8_t byte = board->sent[at];
        if (byte != 0xc0) {
            CHECK(length < sizeof frame);
            frame[length++] = byte != 0xdb ? byte : board->sent[++at] == 0xdc ? 0xc0 : 0xdb;
        }
    }
    if (length == 0) {
        return RASURA_ERROR_TIMEOUT;
    }
    CHECK(length >= HEADER + 4 && frame[1] == (operation | RASURA_FRAME_ANSWER));
    CHECK(rasura_crc32(0, frame, length - 4) == rasura_load_le32(frame + length - 4));
    rom.value = rasura_load_le32(frame + 4);
    rom.reply_length = length - HEADER - 4;
    memcpy(rom.reply, frame + HEADER, rom.reply_length);
    return (rasura_status)-frame[3];
}

rasura_status visitor_frame(int operation, uint32_t value, const void *body, size_t length)
{
    uint8_t frame[FRAME_BYTES] = {RASURA_FRAME_FORMAT, (uint8_t)operation};
    static uint8_t stuffed[2 * FRAME_BYTES + 2];
    size_t count = 0;
    CHECK(length <= 2 * PART_BYTES);
    rasura_store_le32(frame + 4, value);
    rasura_copy(frame + HEADER, body, length);
    rasura_store_le32(frame + HEADER + length, rasura_crc32(0, frame, HEADER + length));
    stuffed[count++] = 0xc0;
    count += bench_stuff(stuffed + count, frame, HEADER + length + 4);
    stuffed[count++] = 0xc0;
    visitor_bytes(stuffed, count);
    return read_answer(operation);
}

static rasura_status fetch(void)
{
    uint8_t whole[sizeof rom.reply];
    size_t length = 0;
    do {
        const rasura_status status =
            visitor_frame(RASURA_OP_GET, (uint32_t)length | (uint32_t)PART_BYTES << 16, NULL, 0);
        if (status != RASURA_OK) {
            CHECK(rom.reply_length == 0 || status == RASURA_ERROR_TIMEOUT);
            return status;
        }
        CHECK(length + rom.reply_length <= sizeof whole);
        memcpy(whole + length, rom.reply, rom.reply_length);
        length += rom.reply_length;
    } while (length < rom.value);
    memcpy(rom.reply, whole, rom.reply_length = length);
    return RASURA_OK;
}

rasura_status visitor_message(const void *message, size_t length)
{
    rasura_status status = visitor_frame(RASURA_OP_BEGIN, 0, NULL, 0);
    for (size_t at = 0; status == RASURA_OK && at < length; at += PART_BYTES) {
        status = visitor_frame(RASURA_OP_PUT, (uint32_t)at, (const uint8_t *)message + at,
                               length - at < PART_BYTES ? length - at : PART_BYTES);
    }
    return status == RASURA_OK ? fetch() : status;
}

rasura_status visitor_bare(rasura_message_type type)
{
    const rasura_tag tag = {(uint8_t)type, RASURA_MESSAGE_VERSION};
    return visitor_message(&tag, sizeof tag);
}

rasura_status visitor_command(rasura_message_type type, void *request, size_t size)
{
    if (type == RASURA_MESSAGE_ERASE || type == RASURA_MESSAGE_INSTALL ||
        type == RASURA_MESSAGE_RENEW) {
        const rasura_status status = visitor_bare(RASURA_MESSAGE_HELLO);
        if (status != RASURA_OK) {
            return status;
        }
        memcpy((uint8_t *)request + sizeof(rasura_command), ((rasura_hello *)rom.reply)->nonce,
               RASURA_NONCE_BYTES);
    }
    const rasura_message message = owner_command(&rom.owner, type, request, size);
    return visitor_message(message.bytes, message.length);
}

rasura_status visitor_counted(rasura_message_type type, void *request, size_t size, uint32_t count)
{
    (void)owner_command(&rom.owner, type, request, size);
    rasura_store_le32(((rasura_counted *)request)->order_count, count);
    memcpy(rom.owner.bytes, request, size);
    return visitor_message(rom.owner.bytes, owner_sign(&rom.owner, size).length);
}

rasura_status visitor_approve(const void *statement, size_t length, const uint8_t key[32])
{
    static uint8_t signature[RASURA_SLHDSA_SIGNATURE_BYTES];
    uint8_t message[2 + sizeof(rasura_package)] = {RASURA_MESSAGE_APPROVE, RASURA_MESSAGE_VERSION};
    memcpy(message + 2, statement, length);
    release_key_sign(signature, key, statement, length);
    rasura_status status = visitor_message(message, 2 + length);
    for (uint32_t at = 0; status == RASURA_OK && at < sizeof signature; at = rom.value) {
        const size_t left = sizeof signature - at;
        status = visitor_frame(RASURA_OP_STREAM, at, signature + at, left < 1000 ? left : 1000);
    }
    return status == RASURA_OK ? visitor_frame(RASURA_OP_FINISH, 0, NULL, 0) : status;
}

rasura_install_order visitor_order(uint8_t fill, uint8_t flags)
{
    uint8_t image[VISITOR_IMAGE_BYTES];
    rasura_install_order order = {.terms = {flags, {fill}, {fill}},
                                  .package = {.rank = {1}, .size = {sizeof image}}};
    memset(image, fill, sizeof image);
    rasura_heading_for(&order.package.heading, RASURA_PURPOSE_PACKAGE);
    rasura_sha256_hash(order.package.digest, image, sizeof image);
    return order;
}

rasura_status visitor_deliver(rasura_install_order *order)
{
    const uint8_t fill = order->terms.install_id[0];
    uint8_t image[VISITOR_IMAGE_BYTES];
    rasura_manifest manifest = {.flags = order->terms.flags,
                                .release = {{sizeof image}, {1}, {fill}, {0}}};
    memset(image, fill, sizeof image);
    memcpy(manifest.release.digest, order->package.digest, RASURA_DIGEST_BYTES);
    rasura_status status =
        owner_takes_macs(&rom.owner)
            ? visitor_command(RASURA_MESSAGE_INSTALL, order, sizeof *order)
            : visitor_command(RASURA_MESSAGE_INSTALL, &manifest, sizeof manifest);
    if (status == RASURA_OK) {
        status = visitor_frame(RASURA_OP_STREAM, 0, image, sizeof image);
    }
    return status == RASURA_OK ? visitor_frame(RASURA_OP_FINISH, 0, NULL, 0) : status;
}

rasura_status visitor_install(uint8_t fill, uint8_t flags)
{
    rasura_install_order order = visitor_order(fill, flags);
    const uint8_t *key = ((const rasura_charter *)rom.owner.pages)->release_key;
    const rasura_status status = owner_takes_macs(&rom.owner)
                                     ? visitor_approve(&order.package, sizeof order.package, key)
                                     : RASURA_OK;
    return status == RASURA_OK ? visitor_deliver(&order) : status;
}

rasura_status visitor_erase(void)
{
    rasura_erase_request request = {.protocol = RASURA_PROTOCOL_POSE_RANDOM,
                                    .hash = RASURA_HASH_SHA256,
                                    .memories = RASURA_ERASE_FLASH | RASURA_ERASE_RAM};
    const rasura_area *area = rom.loader.area;
    size_t total = 0;
    for (int i = 0; i < area->flash_count + area->ram_count; i++) {
        total += area->regions[i].length;
    }
    uint8_t fill[VISITOR_BANK_BYTES];
    rasura_status status = visitor_command(RASURA_MESSAGE_ERASE, &request, sizeof request);
    for (uint32_t at = 0; status == RASURA_OK && at < total; at += sizeof fill) {
        seeded_bytes(fill, sizeof fill);
        status = visitor_frame(RASURA_OP_STREAM, at, fill, sizeof fill);
    }
    return status == RASURA_OK ? visitor_frame(RASURA_OP_FINISH, 0, fill, RASURA_KEY_BYTES)
                               : status;
}

rasura_state visitor_state(void)
{
    rasura_state now;
    rasura_state_read(&now, &rom.owner.device);
    return now;
}

uint32_t visitor_count(void)
{
    return rasura_load_le32(visitor_state().order_count);
}

rasura_status visitor_write_record(uint8_t fill, uint32_t order_count)
{
    rasura_record_order order;
    memset(order.record, fill, sizeof order.record);
    return visitor_counted(RASURA_MESSAGE_WRITE_RECORD, &order, sizeof order, order_count);
}

const rasura_record_answer *visitor_read_record(void)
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
    rasura_hkdf_extract(mac, rom.owner.mac_key, sizeof rom.owner.mac_key, covered,
                        sizeof question + offsetof(rasura_record_answer, mac));
    return memcmp(mac, answer->mac, sizeof mac) == 0 ? answer : NULL;
}

rasura_status visitor_install_number(uint8_t fill, uint8_t security_number)
{
    rasura_install_order order = visitor_order(fill, RASURA_INSTALL_DOWNGRADE);
    const uint8_t *key = ((const rasura_charter *)rom.owner.pages)->release_key;
    order.package.security_number[0] = security_number;
    RASURA_TRY(visitor_approve(&order.package, sizeof order.package, key));
    return visitor_deliver(&order);
}

static void factory_id(uint8_t out[RASURA_FACTORY_ID_BYTES])
{
    memset(out, rom.chip_id, RASURA_FACTORY_ID_BYTES);
}

static uint8_t exposure(void)
{
    return rom.exposure;
}

static int has_baud(uint32_t baud)
{
    return baud != 921600;
}

static void set_baud(uint32_t baud)
{
    rom.baud = baud;
}

void visitor_unbox(int kind)
{
    const int latched = kind & VISITOR_LATCH, open = kind & VISITOR_OPEN;
    static const rasura_erase_protocol *const protocols[] = {&rasura_erase_pose_random, NULL};
    static const rasura_hash *const hashes[] = {&rasura_hash_sha256, NULL};
    static const rasura_repertoire repertoire = {protocols, hashes};
    static rasura_region all[5];
    static const rasura_area area = {all + 1, 2, 2}, with_journal = {all, 3, 2};
    rasura_region *regions = all + 1;
    owned *owner = &rom.owner;
    visitor_power_off();
    free(rom.ram);
    free(rom.bank);
    memset(&rom, 0, sizeof rom);
    owner_prepare(owner,
                  RASURA_OPTION_MAC | (kind & VISITOR_SIGNED ? 0 : RASURA_OPTION_MAC_ORDERS));
    owner->port.random = kind & VISITOR_NO_RANDOM ? NULL : owner->port.random;
    all[0] = owner->device.journal.pages;
    owner->port.receive = receive;
    regions[0] = owner->device.slot;
    regions[1] = owner->device.data;
    regions[2] = (rasura_region){rom.ram = calloc(1, VISITOR_RAM_BYTES), VISITOR_RAM_BYTES};
    regions[3] = (rasura_region){rom.bank = calloc(1, VISITOR_BANK_BYTES), VISITOR_BANK_BYTES};
    rom.loader = (rasura_loader){.device = &owner->device,
                                 .area = open ? &with_journal : &area,
                                 .repertoire = &repertoire,
                                 .ram = regions + 2,
                                 .ram_banks = 2,
                                 .rated_erases = latched ? 0 : 32,
                                 .marks_an_erase = 10,
                                 .exposure = exposure,
                                 .baud = VISITOR_BAUD,
                                 .max_baud = VISITOR_MAX_BAUD,
                                 .has_baud = has_baud,
                                 .set_baud = set_baud,
                                 .knock_ms = VISITOR_KNOCK_MS,
                                 .locks_slot = 1};
    if (latched || open) {
        owner->device.puf.length = 0;
        owner->device.identity = bench_pages(&owner->board, 0, 2);
    }
    if (latched) {
        owner->device.factory_id = factory_id;
        rom.loader.boot_counter = bench_pages(&owner->board, 4, 2);
        rom.loader.most_boots = 1000;
    }
    visitor_reset();
}

rasura_status visitor_take(rasura_shared_keys *keys)
{
    owned *owner = &rom.owner;
    uint8_t message[2 + OWNER_PAGES_BYTES] = {RASURA_MESSAGE_ENROL, RASURA_MESSAGE_VERSION};
    RASURA_TRY(visitor_bare(RASURA_MESSAGE_HELLO));
    const uint32_t abilities = rasura_load_le32(((rasura_hello *)rom.reply)->abilities);
    const int with_helper = owner->device.puf.length && !(abilities & RASURA_CAN_REUSE_HELPER);
    const size_t crc_at = sizeof(rasura_charter) + (with_helper ? RASURA_PUF_HELPER_BYTES : 0);
    memcpy(message + 2, owner->pages, crc_at);
    rasura_store_le32(message + 2 + crc_at, rasura_crc32(0, owner->pages, crc_at));
    RASURA_TRY(visitor_message(message, 2 + crc_at + RASURA_WORD_BYTES));

    RASURA_TRY(visitor_bare(RASURA_MESSAGE_SHARED_KEYS));
    CHECK(rom.reply_length == sizeof *keys);
    memcpy(owner->order_key, ((rasura_shared_keys *)rom.reply)->order_key, RASURA_KEY_BYTES);
    memcpy(owner->mac_key, ((rasura_shared_keys *)rom.reply)->mac_key, RASURA_KEY_BYTES);
    if (keys) {
        memcpy(keys, rom.reply, sizeof *keys);
    }
    message[0] = RASURA_MESSAGE_LOCK;
    memcpy(message + 2, ((rasura_identity *)owner->pages)->device_id, RASURA_ID_BYTES);
    return visitor_message(message, 2 + RASURA_ID_BYTES);
}

void visitor_enrol(rasura_shared_keys *keys, int kind)
{
    visitor_unbox(kind);
    CHECK(visitor_take(keys) == RASURA_OK);
    if (kind & VISITOR_SIGNED) {
        const rasura_message certificate = owner_certify(&rom.owner, OWNER_GENERATION);
        CHECK(visitor_message(certificate.bytes, certificate.length) == RASURA_OK);
    }
}

void visitor_deploy(rasura_shared_keys *keys, int kind)
{
    visitor_enrol(keys, kind);
    CHECK(visitor_install(1, 0) == RASURA_OK);
}

void visitor_scribble_on_data(void)
{
    const rasura_device *const device = &rom.owner.device;
    CHECK(rasura_flash_write(device->port, device->data.start, "readings", 8) == RASURA_OK);
}
