/* The `hash` suite: pads from SHA-256 under the key's first half, then HMAC under its second. */
#include "link/packet.h"
#include "rasura/hmac.h"

enum {
    HALF_KEY_BYTES = 16,
    PAD_BYTES = RASURA_SHA256_BYTES
};

RASURA_NOINLINE static void add_pads(uint8_t *data, size_t length, const uint8_t *key,
                                     const uint8_t nonce[NONCE_BYTES])
{
    uint8_t block[HALF_KEY_BYTES + NONCE_BYTES + 4];
    for (size_t at = 0; at < length; at++) {
        if (at % PAD_BYTES == 0) {
            rasura_copy(block, key, HALF_KEY_BYTES);
            rasura_copy(block + HALF_KEY_BYTES, nonce, NONCE_BYTES);
            store_le32(block + HALF_KEY_BYTES + NONCE_BYTES, (uint32_t)(at / PAD_BYTES));
            rasura_sha256_hash(block, block, sizeof block);
        }
        data[at] ^= block[at % PAD_BYTES];
    }
    rasura_wipe(block, sizeof block);
}

/* Writes the tag of an uplink, or checks that of a downlink. Returns 0 if it is wrong. */
RASURA_NOINLINE static int authenticate(uint8_t *packet, size_t covered, const uint8_t *key,
                                        const uint8_t nonce[NONCE_BYTES])
{
    rasura_hmac mac;
    uint8_t tag[RASURA_HMAC_BYTES];
    rasura_hmac_init(&mac, key + HALF_KEY_BYTES, HALF_KEY_BYTES);
    rasura_hmac_update(&mac, nonce, NONCE_BYTES);
    rasura_hmac_update(&mac, packet, covered);
    rasura_hmac_final(&mac, tag);
    if (!is_downlink(packet[0])) {
        rasura_copy(packet + covered, tag, tag_bytes(packet[0]));
    }
    const int valid = rasura_equal(packet + covered, tag, tag_bytes(packet[0]));
    rasura_wipe(tag, sizeof tag);
    return valid;
}

static rasura_status suite(const rasura_link *link, uint8_t *packet, size_t length)
{
    uint8_t nonce[NONCE_BYTES];
    const size_t header = header_bytes(packet[0]);
    if (packet[0] == TYPE_KEY) {
        return RASURA_ERROR_UNSUPPORTED;
    }
    rasura_link_nonce(nonce, link, packet);
    if (is_downlink(packet[0]) && !authenticate(packet, header + length, link->key, nonce)) {
        return RASURA_ERROR_SIGNATURE;
    }
    add_pads(packet + header, length, link->key, nonce);
    if (!is_downlink(packet[0])) {
        (void)authenticate(packet, header + length, link->key, nonce);
    }
    return RASURA_OK;
}

rasura_status rasura_link_init_hash(rasura_link *link, const uint8_t key[32], uint32_t address,
                                    const rasura_journal *journal)
{
    return rasura_link_begin(link, key, address, journal, suite);
}
