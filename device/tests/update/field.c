#include "field.h"

#include <setjmp.h>
#include <string.h>

#include "../support/release_key.h"
#include "base/internal.h"
#include "rasura/hmac.h"

enum {
    KIB = 1024,
    PART_BYTES = 512,
    SLOT_AT = 32,
    STAGING_AT = 64,
    GIVES_UP_MS = 30000 /* a loader that waits this long has nothing to start */
};

/* Sizes are in KiB. Slot and staging each have two halves, with sectors of their own size. */
static const struct {
    const char *name;
    bench_shape flash;
    int is_callable;
    uint8_t page, slot, slot_sectors[2], staging, staging_sectors[2];
} shapes[FIELD_SHAPES] = {
    {"words", {4, 0, 0}, 0, 1, 4, {1, 1}, 14, {1, 1}},
    {"double words with ECC", {8, 1, 0}, 0, 2, 8, {2, 2}, 20, {2, 2}},
    {"a callable ROM", {16, 0, 0}, 1, 2, 8, {2, 2}, 20, {2, 2}},
    {"256-byte writes with ECC", {256, 1, 0}, 1, 4, 16, {4, 4}, 32, {4, 4}},
    {"mixed sectors", {16, 1, 0}, 0, 1, 8, {1, 4}, 24, {2, 1}},
    {"sectors larger than a package's head", {32, 0, 0}, 0, 4, 16, {4, 8}, 64, {16, 16}},
};

static const uint8_t release_key[RASURA_RELEASE_KEY_BYTES] = {0x4e};
static const uint8_t device_id[RASURA_ID_BYTES] = {0xd0};
static const uint8_t data[] = "the meter's total";

fielded field;
rasura_loader field_loader;
rasura_device field_device;
rasura_staging field_places;
rasura_stage_status field_status;

static rasura_port port;
static rasura_updater_config config;
static uint8_t order_key[RASURA_KEY_BYTES];
static uint8_t images[NEXT + 1][FIELD_SLOT_BYTES]; /* each as the slot holds it */
static uint32_t sizes[NEXT + 1];

/* What a visitor sends, and what is kept of the answers. */
static struct {
    uint8_t bytes[3 * sizeof(parcel)];
    size_t length, taken, since_end;
    rasura_status refusal;
} line;
static jmp_buf stuck;

static int receive(void *context, uint16_t timeout_ms)
{
    (void)context;
    if (line.taken < line.length) {
        return line.bytes[line.taken++];
    }
    if (timeout_ms >= GIVES_UP_MS) {
        if (!field.waits) {
            longjmp(stuck, 1);
        }
        field.waits--;
    }
    return -1;
}

static void hear(void *context, uint8_t byte)
{
    (void)context;
    line.since_end = byte == 0xc0 ? 0 : line.since_end + 1;
    if (line.since_end == 4 && line.refusal == RASURA_OK) {
        line.refusal = (rasura_status)-byte;
    }
}

static void queue(uint8_t operation, uint32_t value, const void *body, size_t length)
{
    uint8_t frame[RASURA_FRAME_HEADER_BYTES + PART_BYTES + 4] = {RASURA_FRAME_FORMAT, operation};
    const size_t crc_at = RASURA_FRAME_HEADER_BYTES + length;
    store_le32(frame + 4, value);
    rasura_copy(frame + RASURA_FRAME_HEADER_BYTES, body, length);
    store_le32(frame + crc_at, rasura_crc32(0, frame, crc_at));
    line.length += bench_stuff(line.bytes + line.length, frame, crc_at + 4);
    line.bytes[line.length++] = 0xc0;
}

static void factory_id(uint8_t out[RASURA_FACTORY_ID_BYTES])
{
    memset(out, 7, RASURA_FACTORY_ID_BYTES);
}

static uint8_t exposure(void)
{
    return 0;
}

static void arm_watchdog(uint32_t seconds)
{
    field.watchdog = seconds;
}

static void feed_watchdog(void)
{
    field.feedings++;
}

static rasura_status ask_rom(void *context, rasura_message *message)
{
    (void)context;
    if (config.note) {
        return rasura_handover_serve(&field.block, message);
    }
    memcpy(field.ram, message->bytes, message->length);
    const int32_t length =
        rasura_loader_call(&field_loader, field.ram, message->length, message->capacity);
    if (length < 0) {
        return (rasura_status)length;
    }
    memcpy(message->bytes, field.ram, message->length = (size_t)length);
    return RASURA_OK;
}

static int release_in_slot(void)
{
    for (int release = OLD; release <= NEXT; release++) {
        if (memcmp(field_device.slot.start, images[release], field_device.slot.length) == 0) {
            return release;
        }
    }
    return 0;
}

/* A loader that has lost power runs on with flash that fails, but starts nothing. */
static int run_loader(void)
{
    field.running = 0;
    field.watchdog = 0;
    if (setjmp(stuck) == 0) {
        if (config.note) {
            rasura_loader_boot_latched(&field_loader, &field.block);
        } else {
            rasura_loader_boot(&field_loader, field_loader.knock_ms);
        }
        if (field.board.powered) {
            CHECK((field.running = release_in_slot()) != 0);
            rasura_updater_init(&field.updater, &config);
        }
    }
    line.length = line.taken = 0;
    return field.running;
}

int field_boot(void)
{
    if (!field.board.powered) {
        field.board.powered = 1;
        seeded_bytes((uint8_t *)&field.block, sizeof field.block);
    }
    return run_loader();
}

rasura_status field_visit(const rasura_staged_order *order, const parcel *package)
{
    line.refusal = RASURA_OK;
    queue(RASURA_OP_BEGIN, 0, NULL, 0);
    queue(RASURA_OP_PUT, 0, order, sizeof *order);
    queue(RASURA_OP_GET, 0, NULL, 0);
    if (package) {
        for (uint32_t at = 0; at < package->size; at += PART_BYTES) {
            queue(RASURA_OP_STREAM, at, package->bytes + at,
                  smaller(package->size - at, PART_BYTES));
        }
        queue(RASURA_OP_FINISH, 0, NULL, 0);
    }
    queue(RASURA_OP_BOOT, 0, NULL, 0);
    (void)field_boot();
    return line.refusal;
}

rasura_condition field_condition(void)
{
    rasura_state state;
    rasura_state_read(&state, &field_device);
    rasura_condition condition = {
        .marks = state.marks, .setback = state.setback, .trial_boots = state.trial_boots};
    memcpy(condition.order_count, state.order_count, 4);
    memcpy(condition.security_number, state.security_number, 4);
    return config.note && field.running ? field.block.claims.condition : condition;
}

int field_has_its_data(void)
{
    return memcmp(field_device.data.start, data, sizeof data) == 0;
}

void field_authenticate(rasura_staged_order *order)
{
    rasura_hkdf_extract(order->mac, order_key, sizeof order_key, order, sizeof order->update);
}

static rasura_staged_order order_for(int release, rasura_action action)
{
    rasura_staged_order order = {
        .update = {.order.tag = {RASURA_MESSAGE_UPDATE, RASURA_MESSAGE_VERSION},
                   .action = (uint8_t)action,
                   .terms.install_id = {(uint8_t)release}}};
    memcpy(order.update.order.device_id, device_id, sizeof device_id);
    memcpy(order.update.order.order_count, field_condition().order_count, 4);
    return order;
}

rasura_staged_order field_confirmation(int release)
{
    rasura_staged_order order = order_for(release, RASURA_ACTION_CONFIRM);
    field_authenticate(&order);
    return order;
}

void field_sign(parcel *self)
{
    rasura_update_order *order = &self->order.update;
    uint8_t *signature = self->bytes + sizeof(rasura_package);
    rasura_consent consent;
    rasura_sha256_hash(order->subject, self->bytes, sizeof(rasura_package));
    rasura_consent_for(&consent, RASURA_PURPOSE_RESTORE, &order->order, order->subject);
    if (order->action == RASURA_ACTION_RESTORE) {
        release_key_sign(signature, release_key, &consent, sizeof consent);
    } else {
        release_key_sign(signature, release_key, self->bytes, sizeof(rasura_package));
    }
    field_authenticate(&self->order);
}

void field_pack(parcel *out, int release, rasura_action action)
{
    rasura_package manifest = {.rank = {(uint8_t)release}, .security_number = {(uint8_t)release}};
    rasura_trial_terms *trial = &out->order.update.trial;
    rasura_heading_for(&manifest.heading, RASURA_PURPOSE_PACKAGE);
    store_le32(manifest.size, sizes[release]);
    rasura_sha256_hash(manifest.digest, images[release], sizes[release]);
    memcpy(out->bytes, &manifest, sizeof manifest);
    memcpy(out->bytes + RASURA_PACKAGE_HEAD_BYTES, images[release], sizes[release]);
    out->size = RASURA_PACKAGE_HEAD_BYTES + sizes[release];
    out->order = order_for(release, action);
    store_le32(out->order.update.size, out->size);
    trial->boots = FIELD_BOOTS;
    store_le32(trial->seconds, FIELD_SECONDS);
    store_le32(trial->watchdog_seconds, FIELD_WATCHDOG_SECONDS);
    field_sign(out);
}

static void staging_mac(uint8_t out[RASURA_DIGEST_BYTES], const void *bytes, size_t length)
{
    uint8_t key[RASURA_KEY_BYTES];
    rasura_key_derive(key, order_key, RASURA_LABEL_STAGING,
                      load_le32(field_condition().order_count));
    rasura_staging_mac(out, key, bytes, length);
}

rasura_stage_request field_stage_request(const parcel *self)
{
    rasura_stage_request request = {.tag = {RASURA_MESSAGE_STAGE, RASURA_MESSAGE_VERSION},
                                    .erase_ahead = 2};
    store_le32(request.size, self->size);
    rasura_sha256_hash(request.digest, self->bytes, self->size);
    staging_mac(request.mac, &request, offsetof(rasura_stage_request, mac));
    return request;
}

rasura_delivery field_delivery(const rasura_staged_order *order)
{
    rasura_delivery delivery = {{RASURA_MESSAGE_DELIVER, RASURA_MESSAGE_VERSION}, *order, {9}, {0}};
    staging_mac(delivery.mac, &delivery, offsetof(rasura_delivery, mac));
    return delivery;
}

rasura_status field_ask(const void *request, size_t length)
{
    uint8_t bytes[sizeof(rasura_delivery)];
    rasura_message message = {memcpy(bytes, request, length), length, sizeof bytes};
    RASURA_TRY(rasura_updater_serve(&field.updater, &message));
    CHECK(message.length == sizeof field_status);
    memcpy(&field_status, bytes, sizeof field_status);

    rasura_stage_status due = field_status;
    memcpy(due.mac, (const uint8_t *)request + length - sizeof due.mac, sizeof due.mac);
    staging_mac(due.mac, &due, sizeof due);
    CHECK(memcmp(&due, &field_status, sizeof due) == 0);
    return RASURA_OK;
}

rasura_status field_stage(const parcel *self)
{
    const rasura_stage_request request = field_stage_request(self);
    return field_ask(&request, sizeof request);
}

rasura_status field_download(const parcel *self, size_t piece_bytes)
{
    RASURA_TRY(field_stage(self));
    for (uint32_t at = load_le32(field_status.reached); at < self->size;) {
        uint8_t bytes[sizeof(rasura_piece) + RASURA_PIECE_MAX_BYTES] = {RASURA_MESSAGE_PIECE,
                                                                        RASURA_MESSAGE_VERSION};
        rasura_piece *piece = (rasura_piece *)bytes;
        const size_t length = smaller(piece_bytes, self->size - at);
        rasura_message message = {bytes, sizeof *piece + length, sizeof bytes};
        store_le32(piece->offset, at);
        memcpy(piece + 1, self->bytes + at, length);
        RASURA_TRY(rasura_updater_serve(&field.updater, &message));
        CHECK(load_le32(piece->offset) == (at += (uint32_t)length));
    }
    return RASURA_OK;
}

rasura_status field_deliver(const rasura_staged_order *order)
{
    const rasura_delivery delivery = field_delivery(order);
    return field_ask(&delivery, sizeof delivery);
}

rasura_status field_send(const parcel *self)
{
    RASURA_TRY(field_download(self, 241));
    return field_deliver(&self->order);
}

void field_plant(const parcel *self)
{
    CHECK(rasura_flash_erase(&port, field_loader.staging) == RASURA_OK);
    CHECK(rasura_flash_write(&port, field_places.package.start, self->bytes, self->size) ==
          RASURA_OK);
    CHECK(rasura_flash_write(&port, field_places.orders.start, &self->order, sizeof self->order) ==
          RASURA_OK);
}

static rasura_region kib(size_t first, size_t count)
{
    return bench_pages(&field.board, first * KIB / BENCH_PAGE_BYTES,
                       count * KIB / BENCH_PAGE_BYTES);
}

static void build(unsigned shape)
{
    static const rasura_erase_protocol *const protocols[] = {NULL};
    static const rasura_hash *const hashes[] = {NULL};
    static const rasura_repertoire repertoire = {protocols, hashes};
    static const rasura_region ram = {field.ram, sizeof field.ram};
    const size_t page = shapes[shape].page, slot = shapes[shape].slot;
    const size_t staging = shapes[shape].staging;
    const int is_callable = shapes[shape].is_callable;
    memset(&field, 0, sizeof field);
    bench_next_shape = shapes[shape].flash;
    port = bench_open(&field.board);
    port.receive = receive;
    port.send = hear;
    port.sectors = field.board.sectors;
    field.board.sectors[0] = (rasura_sectors){kib(0, SLOT_AT), page * KIB};
    for (size_t half = 0; half < 2; half++) {
        field.board.sectors[1 + half] =
            (rasura_sectors){kib(SLOT_AT + half * slot / 2, slot / 2),
                             (size_t)shapes[shape].slot_sectors[half] * KIB};
        field.board.sectors[3 + half] =
            (rasura_sectors){kib(STAGING_AT + half * staging / 2, staging / 2),
                             (size_t)shapes[shape].staging_sectors[half] * KIB};
    }
    field_device = (rasura_device){.port = &port,
                                   .identity = kib(0, page),
                                   .journal = {&port, kib(4, 2 * page)},
                                   .data = kib(20, 2 * page),
                                   .slot = kib(SLOT_AT, slot),
                                   .factory_id = factory_id};
    field_loader = (rasura_loader){.device = &field_device,
                                   .repertoire = &repertoire,
                                   .ram = &ram,
                                   .ram_banks = 1,
                                   .checkpoint = kib(28, is_callable ? page : 0),
                                   .staging = kib(STAGING_AT, staging),
                                   .arm_watchdog = arm_watchdog,
                                   .boot_counter = kib(12, is_callable ? 0 : 2 * page),
                                   .most_boots = 100000,
                                   .rated_erases = is_callable ? 1000 : 0,
                                   .exposure = exposure,
                                   .knock_ms = 4,
                                   .locks_slot = 1};
    config = (rasura_updater_config){&port,
                                     field_device.slot,
                                     field_loader.staging,
                                     ask_rom,
                                     is_callable ? NULL : &field.block.note,
                                     NULL,
                                     feed_watchdog};
    rasura_staging_divide(&field_places, &port, field_device.slot, field_loader.staging);
}

static void enrol(void)
{
    struct {
        rasura_charter charter;
        uint8_t crc[4];
    } pages = {.charter.identity = {.format = RASURA_IDENTITY_FORMAT_CHARTER,
                                    .suite = RASURA_SUITE_LMS,
                                    .options = RASURA_OPTION_MAC | RASURA_OPTION_MAC_ORDERS}};
    memcpy(pages.charter.identity.device_id, device_id, sizeof device_id);
    memcpy(pages.charter.release_key, release_key, sizeof release_key);
    store_le32(pages.crc, rasura_crc32(0, &pages, sizeof pages.charter));
    CHECK(rasura_device_enrol(&field_device, (uint8_t *)&pages, sizeof pages) == RASURA_OK);
    CHECK(rasura_device_lock(&field_device, device_id) == RASURA_OK);
    CHECK(rasura_device_seed(order_key, &field_device) == RASURA_OK);
    rasura_key_derive(order_key, order_key, RASURA_LABEL_ORDER, 0);
}

const char *field_deploy(unsigned shape)
{
    static const uint32_t eighths[] = {0, 5, 8, 2};
    static parcel first;
    build(shape);
    enrol();
    memset(images, RASURA_ERASED, sizeof images);
    for (int release = OLD; release <= NEXT; release++) {
        sizes[release] = (uint32_t)field_device.slot.length / 8 * eighths[release] - 12;
        seeded_bytes(images[release], sizes[release]);
    }
    field_pack(&first, OLD, RASURA_ACTION_INSTALL);
    first.order.update.trial.boots = 0;
    field_sign(&first);
    CHECK(field_visit(&first.order, &first) == RASURA_OK && field.running == OLD);
    CHECK(rasura_flash_write(&port, field_device.data.start, data, sizeof data) == RASURA_OK);
    return shapes[shape].name;
}
