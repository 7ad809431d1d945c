/* Commands, edited both before the owner signs them and after. Nothing edited after is obeyed, and
 * whatever is refused leaves flash alone. */
#include <stdlib.h>
#include <string.h>

#include "../support/owner.h"
#include "base/internal.h"
#include "fuzz.h"
#include "rasura/attest.h"
#include "rasura/erase.h"
#include "rasura/install.h"
#include "rasura/sha256.h"

enum {
    IMAGE_BYTES = 64,
    RAM_BYTES = 1024,
    VERSION = 5
};

static owned it;
static const rasura_device *const device = &it.device;
static const uint8_t image[2 * BENCH_PAGE_BYTES] = {1, 2, 3};
static const uint8_t install_id[RASURA_ID_BYTES] = {9};
static mutant sent;

/* Puts back a locked device, with VERSION installed and a fresh nonce. */
static void reset(void)
{
    static bench board;
    static rasura_authority authority;
    if (!authority.device) {
        rasura_installation record = {.release = {{IMAGE_BYTES}, {VERSION}, {9}, {0}}};
        rasura_sha256_hash(record.release.digest, image, IMAGE_BYTES);
        owner_enrol(&it, RASURA_OPTION_MAC | RASURA_OPTION_SIGNATURE);
        CHECK(it.port.program(&it.board, device->slot.start, image, IMAGE_BYTES) == RASURA_OK);
        CHECK(rasura_journal_write(&device->journal, RASURA_RECORD_INSTALL, &record,
                                   sizeof record) == RASURA_OK);
        CHECK(rasura_authority_challenge(it.bytes, &it.authority) == RASURA_OK);
        it.board.operations = 0;
        board = it.board;
        authority = it.authority;
    }
    it.board = board;
    it.authority = authority;
}

/* Edits `body` and signs it; then perhaps damages the result, as `sent` records. */
static rasura_message offer(tape *from, void *body, size_t size)
{
    tape untouched = {NULL, 0};
    (void)tape_edit(from, body, size);
    memcpy(it.bytes, body, size);
    free(sent.bytes);
    sent = tape_mutant(tape_below(from, 4) == 3 ? from : &untouched, it.bytes,
                       owner_sign(&it, size).length);
    return (rasura_message){sent.bytes, sent.length, sent.length};
}

static rasura_command addressed(rasura_message_type type)
{
    return (rasura_command){{(uint8_t)type, RASURA_MESSAGE_VERSION}, {0xd0}, {OWNER_GENERATION}};
}

static int obeyed(rasura_status status, const rasura_command *command, rasura_message_type type)
{
    const rasura_command due = addressed(type);
    CHECK(status == RASURA_OK ? !sent.differs && memcmp(command, &due, sizeof due) == 0
                              : it.board.operations == 0);
    return status == RASURA_OK;
}

int fuzz_certificate(tape *from)
{
    uint8_t body[sizeof(rasura_tag) + sizeof(rasura_generation)] = {
        RASURA_MESSAGE_GENERATION, RASURA_MESSAGE_VERSION, OWNER_GENERATION + 1};
    rasura_authority rebooted;
    reset();
    const rasura_generation before = it.authority.held.generation;
    body[2] -= (uint8_t)tape_below(from, 3);
    rasura_message message = offer(from, body, sizeof body);
    const int moved = rasura_authority_advance(&it.authority, &message) == RASURA_OK;
    CHECK(moved ? !sent.differs && load_le32(body + 2) > OWNER_GENERATION
                : it.board.operations == 0);
    rasura_authority_load(&rebooted, device);
    CHECK(memcmp(&rebooted.held.generation, moved ? body + 2 : before.number, sizeof before) == 0);
    CHECK(memcmp(&rebooted.held.generation, &it.authority.held.generation, sizeof before) == 0);
    return moved;
}

int fuzz_attest(tape *from)
{
    rasura_attest_request request = {.command = addressed(RASURA_MESSAGE_ATTEST)};
    uint8_t digest[RASURA_DIGEST_BYTES];
    reset();
    rasura_sha256_hash(request.expected, image, IMAGE_BYTES);
    store_le32(request.offset, (uint32_t)tape_below(from, sizeof image + IMAGE_BYTES));
    store_le32(request.length, (uint32_t)tape_below(from, sizeof image + IMAGE_BYTES));
    rasura_message message = offer(from, &request, sizeof request);
    if (!obeyed(rasura_attest(&it.authority, install_id, &message), &request.command,
                RASURA_MESSAGE_ATTEST)) {
        return 0;
    }
    const uint64_t offset = load_le32(request.offset), length = load_le32(request.length);
    CHECK(offset + length <= device->slot.length && it.board.operations == 0);
    rasura_sha256_hash(digest, device->slot.start + offset, (size_t)length);
    CHECK(memcmp(message.bytes + sizeof(rasura_tag), digest, sizeof digest) == 0);
    return 1;
}

static void fill_and_prove(tape *from, rasura_erasure *erasure)
{
    const uint32_t total = erasure->cells.count * RASURA_CELL_BYTES;
    rasura_message proof = {it.bytes, 0, sizeof it.bytes};
    CHECK(rasura_erase_begin(erasure) == RASURA_OK);
    while (erasure->filled < total) {
        const rasura_region landing = rasura_erase_landing(erasure);
        const uint32_t filled = erasure->filled, index = (uint32_t)tape_below(from, 300);
        seeded_bytes(landing.start, landing.length);
        CHECK(!rasura_erase_cell(erasure, index) == (index >= filled / RASURA_CELL_BYTES));
        CHECK(rasura_erase_finish(erasure, tape_byte(from), &proof) != RASURA_OK);
        const size_t length = from->left ? tape_below(from, 1100) : landing.length;
        const rasura_status status = rasura_erase_fill(erasure, filled, length);
        CHECK(erasure->filled == filled + (status == RASURA_OK ? length : 0));
        CHECK(erasure->filled <= total);
    }
    unsigned proofs = 0;
    for (size_t closing = 0; closing <= sizeof erasure->closing; closing += RASURA_CELL_BYTES) {
        proofs += rasura_erase_finish(erasure, closing, &proof) == RASURA_OK;
    }
    CHECK(proofs == 1);
}

int fuzz_erase(tape *from)
{
    static uint8_t ram[RAM_BYTES], more_ram[RAM_BYTES / 4];
    static const rasura_erase_protocol *const protocols[] = {
        &rasura_erase_pt,          &rasura_erase_kl,
        &rasura_erase_dfkp,        &rasura_erase_kk,
        &rasura_erase_pose_random, &rasura_erase_pose_graph,
        &rasura_erase_pose_light,  NULL};
    static const rasura_hash *const hashes[] = {&rasura_hash_sha256,
                                                &rasura_hash_sha256_engine,
                                                &rasura_hash_blake2s,
                                                &rasura_hash_blake3,
                                                &rasura_hash_ascon,
                                                &rasura_hash_aes,
                                                NULL};
    const rasura_repertoire repertoire = {protocols, hashes};
    reset();
    const rasura_region regions[] = {
        device->slot, device->data, {ram, sizeof ram}, {more_ram, sizeof more_ram}};
    const rasura_area area = {regions, 2, 2};
    rasura_erase_request request = {.command = addressed(RASURA_MESSAGE_ERASE)};
    rasura_erasure erasure = {0};
    memcpy(request.device_nonce, it.authority.nonce, RASURA_NONCE_BYTES);
    request.protocol = (uint8_t)(1 + tape_below(from, 8));
    request.hash = (uint8_t)(RASURA_HASH_SHA256 + tape_below(from, 8));
    request.memories = (uint8_t)(RASURA_ERASE_RAM ^ tape_below(from, 5));
    request.block_log2 = (uint8_t)(1 + tape_below(from, 6));
    const rasura_message message = offer(from, &request, sizeof request);
    if (!obeyed(rasura_erase_accept(&erasure, &it.authority, &area, &repertoire, &message),
                &request.command, RASURA_MESSAGE_ERASE)) {
        return 0;
    }
    CHECK(memcmp(request.device_nonce, it.authority.nonce, RASURA_NONCE_BYTES) == 0);
    fill_and_prove(from, &erasure);
    CHECK(request.memories & RASURA_ERASE_FLASH || it.board.operations == 0);
    CHECK(rasura_erase_accept(&erasure, &it.authority, &area, &repertoire, &message) ==
          RASURA_ERROR_STALE);
    return 1;
}

int fuzz_install(tape *from)
{
    static const uint8_t installed[RASURA_VERSION_BYTES] = {VERSION};
    rasura_manifest manifest = {addressed(RASURA_MESSAGE_INSTALL),
                                .release = {{IMAGE_BYTES}, {VERSION}, {1}, {0}}};
    const rasura_release *release = &manifest.release;
    rasura_install job;
    reset();
    memcpy(manifest.device_nonce, it.authority.nonce, RASURA_NONCE_BYTES);
    rasura_sha256_hash(manifest.release.digest, image, IMAGE_BYTES);
    manifest.flags = (uint8_t)tape_below(from, 9);
    manifest.release.version[0] ^= (uint8_t)tape_below(from, 4);
    const rasura_message message = offer(from, &manifest, sizeof manifest);
    if (!obeyed(rasura_install_begin(&job, &it.authority, NULL, 0, &message), &manifest.command,
                RASURA_MESSAGE_INSTALL)) {
        return 0;
    }
    CHECK(!(manifest.flags & RASURA_INSTALL_AFTER_PROOF));
    CHECK(manifest.flags & RASURA_INSTALL_DOWNGRADE ||
          memcmp(release->version, installed, sizeof installed) >= 0);
    for (size_t strays = tape_below(from, 4); strays; strays--) {
        uint8_t offset[4] = {0};
        (void)tape_edit(from, offset, sizeof offset);
        RASURA_IGNORE(rasura_install_write(&job, load_le32(offset), image, tape_byte(from)));
    }
    RASURA_IGNORE(rasura_install_write(&job, 0, image, IMAGE_BYTES));
    CHECK(rasura_install_check(device) != RASURA_OK);

    const size_t size = load_le32(release->size);
    uint8_t digest[RASURA_DIGEST_BYTES];
    CHECK(size <= device->slot.length);
    rasura_sha256_hash(digest, device->slot.start, size);
    const int matches = memcmp(digest, release->digest, sizeof digest) == 0;
    CHECK((rasura_install_finish(&job) == RASURA_OK) == matches);
    CHECK((rasura_install_check(device) == RASURA_OK) == matches);
    return matches;
}

/* Identity pages under a good CRC. Edited helper data never gives the enrolled seed, and a device
 * with any identity answers within its buffer. */
int fuzz_enrolment(tape *from)
{
    static owned blank;
    static uint8_t enrolled[RASURA_KEY_BYTES];
    const size_t crc_at = OWNER_PAGES_BYTES - RASURA_WORD_BYTES;
    uint8_t seed[RASURA_KEY_BYTES], *helper_data = it.pages + sizeof(rasura_charter);
    if (!blank.device.port) {
        owner_prepare(&it, RASURA_OPTION_SIGNATURE);
        CHECK(rasura_puf_rebuild(enrolled, it.sram, helper_data) == RASURA_OK);
        blank = it;
    }
    it = blank;
    const int edited = tape_edit(from, helper_data, RASURA_PUF_HELPER_BYTES);
    (void)tape_edit(from, it.pages, offsetof(rasura_identity, device_id));
    (void)owner_close_pages(&it, crc_at);
    if (rasura_device_enrol(device, it.pages, sizeof it.pages) != RASURA_OK) {
        CHECK(it.board.operations == 0);
        return 0;
    }
    const int rebuilt = rasura_device_seed(seed, device) == RASURA_OK;
    CHECK(rebuilt || rasura_all(seed, 0, sizeof seed));
    CHECK((rasura_puf_rebuild(seed, it.sram, helper_data) == RASURA_OK) == rebuilt);
    CHECK((memcmp(seed, enrolled, sizeof seed) != 0) == edited);

    rasura_attest_request request = {.command = addressed(RASURA_MESSAGE_ATTEST)};
    it.authority.held.generation.number[0] = OWNER_GENERATION;
    memcpy(it.authority.held.generation.key, rasura_device_identity(device)->root_key,
           RASURA_VERIFIER_KEY_BYTES);
    rasura_message message = offer(from, &request, sizeof request);
    CHECK(rasura_attest(&it.authority, install_id, &message) != RASURA_OK || rebuilt);
    return rebuilt;
}
