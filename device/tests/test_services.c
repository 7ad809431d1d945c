/* What enrolment, attestation, erasure and install refuse, and what a power cut leaves of them. */
#include <stdlib.h>
#include <string.h>

#include "base/internal.h"
#include "rasura/attest.h"
#include "rasura/erase.h"
#include "rasura/hmac.h"
#include "rasura/install.h"
#include "support/check.h"
#include "support/owner.h"

enum {
    BOTH = RASURA_OPTION_MAC | RASURA_OPTION_SIGNATURE,
    IMAGE_BYTES = 64,
    RAM_BYTES = 256
};

static const uint8_t no_install[RASURA_ID_BYTES];
static owned it;
static const rasura_device *const device = &it.device;

static rasura_message attest_request(uint32_t index, uint32_t offset, uint32_t length)
{
    rasura_attest_request request = {0};
    store_le32(request.index, index);
    store_le32(request.offset, offset);
    store_le32(request.length, length);
    return owner_command(&it, RASURA_MESSAGE_ATTEST, &request, sizeof request);
}

static rasura_status attest(rasura_message message)
{
    return rasura_attest(&it.authority, no_install, &message);
}

static rasura_message manifest_of(const uint8_t image[IMAGE_BYTES], uint8_t version, uint8_t flags)
{
    rasura_manifest manifest = {.flags = flags, .release = {{IMAGE_BYTES}, {version}, {1}, {0}}};
    rasura_sha256_hash(manifest.release.digest, image, IMAGE_BYTES);
    CHECK(rasura_authority_challenge(manifest.device_nonce, &it.authority) == RASURA_OK);
    return owner_command(&it, RASURA_MESSAGE_INSTALL, &manifest, sizeof manifest);
}

static rasura_status install(rasura_message manifest, const uint8_t image[IMAGE_BYTES])
{
    rasura_install job;
    RASURA_TRY(rasura_install_begin(&job, &it.authority, NULL, 0, &manifest));
    RASURA_TRY(rasura_install_write(&job, 0, image, IMAGE_BYTES));
    return rasura_install_finish(&job);
}

static void a_cut_in_enrolment_leaves_a_device_that_can_be_enrolled(void)
{
    owner_prepare(&it, BOTH);
    const bench blank = it.board;
    for (unsigned long operation = 0;; operation++) {
        it.board = blank;
        bench_cut_power(&it.board, operation);
        rasura_status status = rasura_device_enrol(device, it.pages, sizeof it.pages);
        if (!bench_power_up(&it.board)) {
            CHECK(status == RASURA_OK && operation > sizeof it.pages / RASURA_WORD_BYTES);
            break;
        }
        if (memcmp(device->identity.start, it.pages, sizeof it.pages) != 0) {
            CHECK(rasura_device_lock(device, it.pages + 4) == RASURA_ERROR_STATE);
        }
        CHECK(rasura_device_enrol(device, it.pages, sizeof it.pages) == RASURA_OK);
    }
}

static void enrolment_refuses_damage_and_ends_with_the_lock(void)
{
    owner_prepare(&it, BOTH);
    CHECK(attest(attest_request(0, 0, 0)) == RASURA_ERROR_STATE);
    CHECK(rasura_device_enrol(device, it.pages, sizeof it.pages - 4) == RASURA_ERROR_MALFORMED);
    it.pages[100] ^= 1;
    CHECK(rasura_device_enrol(device, it.pages, sizeof it.pages) == RASURA_ERROR_MALFORMED);
    it.pages[100] ^= 1;
    CHECK(it.board.operations == 0);

    CHECK(rasura_device_enrol(device, it.pages, sizeof it.pages) == RASURA_OK);
    CHECK(attest(attest_request(0, 0, 0)) == RASURA_ERROR_GENERATION);
    CHECK(install(manifest_of(it.sram, 1, 0), it.sram) == RASURA_ERROR_STATE);
    CHECK(rasura_device_lock(device, no_install) == RASURA_ERROR_ADDRESSEE);
    CHECK(rasura_device_lock(device, it.pages + 4) == RASURA_OK);
    CHECK(rasura_device_lock(device, it.pages + 4) == RASURA_OK);
    CHECK(rasura_device_enrol(device, it.pages, sizeof it.pages) == RASURA_ERROR_STATE);
}

static void a_command_cut_short_is_refused_within_its_bounds(void)
{
    owner_enrol(&it, BOTH);
    rasura_message whole = attest_request(0, 0, 0);
    for (size_t length = 1; length < whole.length; length += length < 128 ? 1 : 61) {
        rasura_message part = {malloc(length), length, length};
        memcpy(part.bytes, whole.bytes, length);
        CHECK(attest(part) == (length < sizeof(rasura_attest_request) ? RASURA_ERROR_MALFORMED
                                                                      : RASURA_ERROR_SIGNATURE));
        free(part.bytes);
    }
    CHECK(attest(whole) == RASURA_OK);
}

static void attestation_measures_only_the_slot_and_only_on_its_own_silicon(void)
{
    owner_enrol(&it, BOTH);
    const uint32_t slot = (uint32_t)device->slot.length;
    CHECK(attest(attest_request(0, 0, slot)) == RASURA_OK);
    CHECK(attest(attest_request(0, 1, slot)) == RASURA_ERROR_MALFORMED);
    CHECK(attest(attest_request(0, slot + 1, 0)) == RASURA_ERROR_MALFORMED);
    CHECK(attest(attest_request(0, 4, UINT32_MAX)) == RASURA_ERROR_MALFORMED);
    CHECK(attest(attest_request(0, UINT32_MAX, 4)) == RASURA_ERROR_MALFORMED);
    CHECK(attest(attest_request(UINT32_MAX, 0, 0)) == RASURA_ERROR_MALFORMED);
    seeded_bytes(it.sram, sizeof it.sram);
    CHECK(attest(attest_request(0, 0, slot)) == RASURA_ERROR_NO_KEY);
}

static void a_failed_random_source_leaves_no_nonce_to_spend(void)
{
    uint8_t nonce[RASURA_NONCE_BYTES];
    owner_enrol(&it, BOTH);
    rasura_message manifest = manifest_of(it.sram, 1, 0);
    it.board.random_fails = 1;
    CHECK(rasura_authority_challenge(nonce, &it.authority) == RASURA_ERROR_HARDWARE);
    CHECK(install(manifest, it.sram) == RASURA_ERROR_STALE);
}

/* With fast boot, nothing but the order of writes keeps half an image from running. */
static void a_cut_in_an_install_starts_no_mixture_and_forgets_no_version(void)
{
    uint8_t old[IMAGE_BYTES], new[IMAGE_BYTES];
    seeded_bytes(old, sizeof old);
    seeded_bytes(new, sizeof new);
    owner_enrol(&it, BOTH | RASURA_OPTION_FAST_BOOT);
    for (unsigned i = 0; i < 3; i++) { /* so that the journal changes page in mid-install */
        CHECK(install(manifest_of(old, 2, 0), old) == RASURA_OK);
    }
    rasura_message manifest = manifest_of(new, 3, RASURA_INSTALL_WIPE_DATA);
    const bench before = it.board;
    const rasura_authority authority = it.authority;
    for (unsigned long operation = 0, was_cut = 1; was_cut; operation++) {
        it.board = before;
        it.authority = authority;
        bench_cut_power(&it.board, operation);
        rasura_status status = install(manifest, new);
        was_cut = (unsigned long)bench_power_up(&it.board);
        CHECK(was_cut || (status == RASURA_OK && rasura_install_check(device) == RASURA_OK));

        rasura_installation current;
        rasura_install_current(&current, device);
        CHECK(current.release.version[0] >= 2);
        if (rasura_install_check(device) == RASURA_OK) {
            const uint8_t *image = current.release.version[0] == 2 ? old : new;
            CHECK(memcmp(device->slot.start, image, IMAGE_BYTES) == 0);
        }
        it.authority = authority;
        CHECK(install(manifest, new) == RASURA_OK);
    }
    CHECK(install(manifest_of(old, 2, 0), old) == RASURA_ERROR_DOWNGRADE);
    CHECK(install(manifest_of(old, 3, 0x80), old) == RASURA_ERROR_MALFORMED);
}

static rasura_status accept(rasura_erasure *erasure, const rasura_area *area, uint8_t protocol,
                            uint8_t memories)
{
    rasura_erase_request request = {
        .protocol = protocol, .hash = RASURA_HASH_SHA256, .memories = memories};
    CHECK(rasura_authority_challenge(request.device_nonce, &it.authority) == RASURA_OK);
    rasura_message message = owner_command(&it, RASURA_MESSAGE_ERASE, &request, sizeof request);
    const rasura_erase_protocol *const protocols[] = {&rasura_erase_pose_random, NULL};
    const rasura_hash *const hashes[] = {&rasura_hash_sha256, NULL};
    const rasura_repertoire repertoire = {protocols, hashes};
    return rasura_erase_accept(erasure, &it.authority, area, &repertoire, &message);
}

static void an_erasure_takes_its_fill_in_order_and_proves_only_all_of_it(void)
{
    const uint8_t pose = RASURA_PROTOCOL_POSE_RANDOM;
    owner_enrol(&it, BOTH);
    const rasura_region regions[] = {device->slot, device->data, {malloc(RAM_BYTES), RAM_BYTES}};
    const rasura_area area = {regions, 2, 1};
    rasura_message reply = {it.bytes, 0, sizeof it.bytes};
    rasura_erasure erasure;
    CHECK(accept(&erasure, &area, 1, 3) == RASURA_ERROR_UNSUPPORTED);
    CHECK(accept(&erasure, &area, pose, 0) == RASURA_ERROR_MALFORMED);
    CHECK(accept(&erasure, &area, pose, 4) == RASURA_ERROR_MALFORMED);
    CHECK(accept(&erasure, &area, pose, 3) == RASURA_OK);
    CHECK(rasura_erase_begin(&erasure) == RASURA_OK);

    uint8_t fill[3 * BENCH_PAGE_BYTES + RAM_BYTES], key[RASURA_KEY_BYTES], digest[32];
    seeded_bytes(fill, sizeof fill);
    seeded_bytes(key, sizeof key);
    for (uint32_t at = 0; at < sizeof fill;) {
        rasura_region landing = rasura_erase_landing(&erasure);
        size_t length = smaller(landing.length, 4 + 4 * (seeded_word() % 40));
        memcpy(landing.start, fill + at, length);
        CHECK(rasura_erase_cell(&erasure, at / RASURA_CELL_BYTES) == NULL);
        CHECK(rasura_erase_finish(&erasure, sizeof key, &reply) == RASURA_ERROR_STATE);
        CHECK(rasura_erase_fill(&erasure, at, landing.length + 4) == RASURA_ERROR_MALFORMED);
        CHECK(rasura_erase_fill(&erasure, at, 3) == RASURA_ERROR_MALFORMED);
        CHECK(rasura_erase_fill(&erasure, at + 4, 4) == RASURA_OK && erasure.filled == at);
        CHECK(rasura_erase_fill(&erasure, at, length) == RASURA_OK);
        at += (uint32_t)length;
    }
    CHECK(rasura_erase_fill(&erasure, sizeof fill, 4) == RASURA_ERROR_MALFORMED);
    CHECK(rasura_erase_cell(&erasure, sizeof fill / RASURA_CELL_BYTES) == NULL);
    CHECK(rasura_erase_cell(&erasure, UINT32_C(1) << 27) == NULL);

    memcpy(rasura_erase_landing(&erasure).start, key, sizeof key);
    CHECK(rasura_erase_finish(&erasure, sizeof key - 1, &reply) == RASURA_ERROR_STATE);
    CHECK(rasura_erase_finish(&erasure, sizeof key, &reply) == RASURA_OK);
    rasura_hkdf_extract(digest, key, sizeof key, fill, sizeof fill); /* an HMAC in one call */
    CHECK(memcmp(reply.bytes + sizeof(rasura_tag), digest, sizeof digest) == 0);
    free(regions[2].start);
}

int main(void)
{
    a_cut_in_enrolment_leaves_a_device_that_can_be_enrolled();
    enrolment_refuses_damage_and_ends_with_the_lock();
    a_command_cut_short_is_refused_within_its_bounds();
    attestation_measures_only_the_slot_and_only_on_its_own_silicon();
    a_failed_random_source_leaves_no_nonce_to_spend();
    a_cut_in_an_install_starts_no_mixture_and_forgets_no_version();
    an_erasure_takes_its_fill_in_order_and_proves_only_all_of_it();
    return 0;
}
