/* Verifies signatures of one tree (RFC 8554, section 5) and of a hierarchy (section 6). */
#include "base/internal.h"
#include "crypto/lms_internal.h"

enum {
    FIELD_BYTES = 4,
    NODE_BYTES = RASURA_SHA256_BYTES,
    KEY_LMOTS_TYPE = 4, /* after the tree's type */
    KEY_IDENTIFIER = 8,
    KEY_ROOT = 24
};

void rasura_lms_node(uint8_t out[32], rasura_lmots *work, uint32_t number, const uint8_t left[32],
                     const uint8_t *right)
{
    store_be32(work->chain.bytes + CHAIN_LEAF, number);
    rasura_lmots_start_hash(work, right ? LMS_DOMAIN_INTERIOR : LMS_DOMAIN_LEAF);
    rasura_sha256_update(&work->hash, left, NODE_BYTES);
    rasura_sha256_update(&work->hash, right, right ? NODE_BYTES : 0);
    rasura_sha256_final(&work->hash, out);
}

/* Returns the height of the key's tree, or 0 if its type is unknown. */
static unsigned height_of(const uint8_t key[RASURA_LMS_KEY_BYTES])
{
    const uint32_t rank = load_be32(key) - RASURA_LMS_H5;
    return rank <= RASURA_LMS_H25 - RASURA_LMS_H5 ? 5 * ((unsigned)rank + 1) : 0;
}

/* Returns the length of this key's signatures, or 0 if either of its types is unknown. */
static size_t signature_bytes(const uint8_t key[RASURA_LMS_KEY_BYTES])
{
    const size_t one_time = rasura_lmots_signature_bytes(load_be32(key + KEY_LMOTS_TYPE));
    const size_t path = (size_t)height_of(key) * NODE_BYTES;
    return one_time > 0 && path > 0 ? FIELD_BYTES + one_time + FIELD_BYTES + path : 0;
}

rasura_status rasura_lms_verify(const uint8_t *key, size_t key_length, const void *message,
                                size_t message_length, const uint8_t *signature,
                                size_t signature_length)
{
    rasura_lmots work;
    uint8_t node[LMOTS_DIGITS_BYTES];
    if (key_length != RASURA_LMS_KEY_BYTES) {
        return RASURA_ERROR_MALFORMED;
    }
    const size_t expected_length = signature_bytes(key);
    if (expected_length == 0) {
        return RASURA_ERROR_UNSUPPORTED;
    }
    if (signature_length != expected_length) {
        return RASURA_ERROR_MALFORMED;
    }
    /* By steps, since 16-bit chips have no instruction to shift a long by a variable. */
    const uint8_t *path = signature + signature_length;
    uint32_t leaves = 1;
    for (unsigned height = height_of(key); height > 0; height--) {
        path -= NODE_BYTES;
        leaves *= 2;
    }
    const uint32_t leaf = load_be32(signature);
    if (leaf >= leaves || !rasura_equal(path - FIELD_BYTES, key, FIELD_BYTES)) {
        return RASURA_ERROR_MALFORMED;
    }

    rasura_lmots_start(&work, key + KEY_IDENTIFIER, leaf, load_be32(key + KEY_LMOTS_TYPE));
    const rasura_status status =
        rasura_lmots_recover(node, &work, message, message_length, signature + FIELD_BYTES);
    if (status != RASURA_OK) {
        return status;
    }
    uint32_t number = leaves + leaf;
    rasura_lms_node(node, &work, number, node, NULL);
    for (; number > 1; number /= 2, path += NODE_BYTES) {
        const int on_right = number % 2 == 1;
        rasura_lms_node(node, &work, number / 2, on_right ? path : node, on_right ? node : path);
    }
    return rasura_equal(node, key + KEY_ROOT, NODE_BYTES) ? RASURA_OK : RASURA_ERROR_SIGNATURE;
}

rasura_status rasura_hss_verify(const uint8_t *key, size_t key_length, const void *message,
                                size_t message_length, const uint8_t *signature,
                                size_t signature_length)
{
    /* A lower key is used twice, as a message and then as a key. It is copied out of the
     * signature so that it cannot change in between. */
    uint8_t lower_keys[2][RASURA_LMS_KEY_BYTES];
    if (key_length != RASURA_HSS_KEY_BYTES || signature_length < FIELD_BYTES) {
        return RASURA_ERROR_MALFORMED;
    }
    uint32_t below = load_be32(key) - 1;
    if (below >= RASURA_HSS_MAX_LEVELS || load_be32(signature) != below) {
        return RASURA_ERROR_MALFORMED;
    }
    key += FIELD_BYTES;
    signature += FIELD_BYTES;
    signature_length -= FIELD_BYTES;

    for (; below > 0; below--) {
        uint8_t *lower = key == lower_keys[0] ? lower_keys[1] : lower_keys[0];
        const size_t length = signature_bytes(key);
        if (signature_length < length + RASURA_LMS_KEY_BYTES) {
            return RASURA_ERROR_MALFORMED;
        }
        rasura_copy(lower, signature + length, RASURA_LMS_KEY_BYTES);
        const rasura_status status = rasura_lms_verify(key, RASURA_LMS_KEY_BYTES, lower,
                                                       RASURA_LMS_KEY_BYTES, signature, length);
        if (status != RASURA_OK) {
            return status;
        }
        key = lower;
        signature += length + RASURA_LMS_KEY_BYTES;
        signature_length -= length + RASURA_LMS_KEY_BYTES;
    }
    return rasura_lms_verify(key, RASURA_LMS_KEY_BYTES, message, message_length, signature,
                             signature_length);
}
