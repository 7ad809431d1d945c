#include "owner.h"

#include <string.h>

#include "base/internal.h"
#include "check.h"
#include "rasura/hmac.h"
#include "rasura/lms.h"
#include "rasura/sha256.h"

enum {
    HEIGHT = 5,
    HASH = RASURA_DIGEST_BYTES,
    SIGNATURE_BYTES = 12 + RASURA_LMOTS_W2_SIGNATURE_BYTES + HEIGHT * HASH
};

const uint8_t owner_release_key[RASURA_RELEASE_KEY_BYTES] = {0x4e};

int owner_takes_macs(const owned *self)
{
    return ((const rasura_identity *)self->pages)->options & RASURA_OPTION_MAC_ORDERS;
}

static const rasura_lmots_key one_time = {{1}, 0, RASURA_LMOTS_W2, {2}};

/* The HSS key of one tree, in which leaf 0 is real and every node on its path is zeros. */
static void public_key(uint8_t out[RASURA_VERIFIER_KEY_BYTES])
{
    uint8_t node[16 + 4 + 2 + 2 * HASH] = {0};
    uint8_t *hash = out + 28;
    store_be32(out, 1);
    store_be32(out + 4, RASURA_LMS_H5);
    store_be32(out + 8, one_time.type);
    memcpy(out + 12, one_time.identifier, 16);
    memcpy(node, one_time.identifier, 16);
    CHECK(rasura_lmots_public(hash, &one_time) == RASURA_OK);
    for (uint32_t number = 1 << HEIGHT; number; number /= 2) {
        int is_leaf = number == 1 << HEIGHT;
        store_be32(node + 16, number);
        node[20] = node[21] = is_leaf ? 0x82 : 0x83;
        memcpy(node + 22, hash, HASH);
        rasura_sha256_hash(hash, node, is_leaf ? sizeof node - HASH : sizeof node);
    }
}

rasura_message owner_sign(owned *self, size_t size)
{
    static const uint8_t randomiser[HASH];
    uint8_t *signature = self->bytes + size;
    if (owner_takes_macs(self)) {
        rasura_hkdf_extract(signature, self->order_key, sizeof self->order_key, self->bytes, size);
        return (rasura_message){self->bytes, size + RASURA_HMAC_BYTES, sizeof self->bytes};
    }
    memset(signature, 0, SIGNATURE_BYTES);
    CHECK(rasura_lmots_sign(signature + 8, &one_time, randomiser, self->bytes, size) == RASURA_OK);
    store_be32(signature + 8 + RASURA_LMOTS_W2_SIGNATURE_BYTES, RASURA_LMS_H5);
    return (rasura_message){self->bytes, size + SIGNATURE_BYTES, sizeof self->bytes};
}

size_t owner_close_pages(owned *self, size_t crc_at)
{
    store_le32(self->pages + crc_at, rasura_crc32(0, self->pages, crc_at));
    return crc_at + RASURA_WORD_BYTES;
}

void owner_prepare(owned *self, uint8_t options)
{
    bench *board = &self->board;
    memset(self, 0, sizeof *self);
    self->port = bench_open(board);
    self->device = (rasura_device){.port = &self->port,
                                   .identity = bench_pages(board, 0, 6),
                                   .journal = {&self->port, bench_pages(board, 6, 2)},
                                   .slot = bench_pages(board, 8, 2),
                                   .data = bench_pages(board, 10, 1),
                                   .puf = {self->sram, sizeof self->sram}};

    /* The second cell of each pair is set and every pair is selected: the response is zeros. */
    for (size_t at = 64; at < sizeof self->sram; at += 128) {
        memset(self->sram + at, 0xff, 64);
    }
    uint8_t *helper_data = self->pages + sizeof(rasura_charter);
    helper_data[0] = RASURA_PUF_HELPER_VERSION;
    memset(helper_data + 1, 0xff, 4599 / 8);
    helper_data[1 + 4599 / 8] = 0x7f;

    rasura_charter *charter = (rasura_charter *)self->pages;
    charter->identity = (rasura_identity){
        RASURA_IDENTITY_FORMAT_CHARTER, RASURA_SUITE_LMS, RASURA_LMOTS_W4, options, {0xd0}, {0}};
    if (owner_takes_macs(self)) {
        memcpy(charter->release_key, owner_release_key, sizeof charter->release_key);
    } else {
        public_key(charter->identity.root_key);
    }
    (void)owner_close_pages(self, sizeof self->pages - RASURA_WORD_BYTES);
    rasura_authority_load(&self->authority, &self->device);
}

void owner_enrol(owned *self, uint8_t options)
{
    const rasura_device *device = &self->device;
    owner_prepare(self, options);
    CHECK(rasura_device_enrol(device, self->pages, sizeof self->pages) == RASURA_OK);
    CHECK(rasura_device_lock(device, rasura_device_identity(device)->device_id) == RASURA_OK);
    if (owner_takes_macs(self)) {
        CHECK(rasura_device_seed(self->order_key, device) == RASURA_OK);
        rasura_key_derive(self->order_key, self->order_key, RASURA_LABEL_ORDER, 0);
        return;
    }
    rasura_message certificate = owner_certify(self, OWNER_GENERATION);
    CHECK(rasura_authority_advance(&self->authority, &certificate) == RASURA_OK);
}

rasura_message owner_certify(owned *self, uint32_t generation)
{
    self->bytes[0] = RASURA_MESSAGE_GENERATION;
    self->bytes[1] = RASURA_MESSAGE_VERSION;
    store_le32(self->bytes + 2, generation);
    memset(self->bytes + 6, 0, RASURA_WORKING_KEY_BYTES);
    public_key(self->bytes + 6);
    return owner_sign(self, sizeof(rasura_tag) + sizeof(rasura_generation));
}

rasura_message owner_command(owned *self, rasura_message_type type, void *request, size_t size)
{
    rasura_command command = {{(uint8_t)type, RASURA_MESSAGE_VERSION}, {0}, {0}};
    memcpy(command.device_id, ((rasura_identity *)self->pages)->device_id, RASURA_ID_BYTES);
    command.generation[0] = owner_takes_macs(self) ? 0 : OWNER_GENERATION;
    memcpy(request, &command, sizeof command);
    memcpy(self->bytes, request, size);
    return owner_sign(self, size);
}
