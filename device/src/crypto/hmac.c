#include "rasura/hmac.h"

#include "base/internal.h"

#ifndef RASURA_PSA
enum {
    INNER_PAD = 0x36,
    OUTER_PAD = 0x5c
};

/* Starts a hash with the key that lies in its own block buffer, after adding `pad` to each byte. */
static void absorb_key(rasura_sha256 *hash, uint8_t pad)
{
    for (size_t i = 0; i < sizeof hash->block; i += BY_WORDS ? 4 : 1) {
        if (BY_WORDS) {
            *(loose_word *)(void *)(hash->block + i) ^= pad * UINT32_C(0x01010101);
        } else {
            hash->block[i] ^= pad;
        }
    }
    rasura_sha256_init(hash);
    rasura_sha256_compress(hash->state, hash->block, 1);
    hash->length = sizeof hash->block;
}

void rasura_hmac_init(rasura_hmac *context, const void *key, size_t key_length)
{
    rasura_sha256 *inner = &context->inner;
    if (key_length > sizeof inner->block) {
        rasura_sha256_init(inner);
        rasura_sha256_update(inner, key, key_length);
        rasura_sha256_final(inner, (uint8_t *)context->outer);
        key = context->outer;
        key_length = RASURA_SHA256_BYTES;
    }
    rasura_copy(inner->block, key, key_length);
    rasura_wipe(inner->block + key_length, sizeof inner->block - key_length);
    absorb_key(inner, OUTER_PAD);
    rasura_copy(context->outer, inner->state, sizeof context->outer);
    absorb_key(inner, OUTER_PAD ^ INNER_PAD);
}

void rasura_hmac_update(rasura_hmac *context, const void *data, size_t length)
{
    rasura_sha256_update(&context->inner, data, length);
}

void rasura_hmac_final(rasura_hmac *context, uint8_t out[32])
{
    rasura_sha256 *hash = &context->inner;
    rasura_sha256_final(hash, out); /* the inner hash, until the outer replaces it */

    rasura_copy(hash->state, context->outer, sizeof hash->state);
    hash->length = sizeof hash->block;
    rasura_sha256_update(hash, out, RASURA_SHA256_BYTES);
    rasura_sha256_final(hash, out);
    rasura_wipe(context->outer, sizeof context->outer);
}
#endif

void rasura_hkdf_extract(uint8_t prk[32], const void *salt, size_t salt_length, const void *secret,
                         size_t secret_length)
{
    rasura_hmac context;
    rasura_hmac_init(&context, salt, salt_length);
    rasura_hmac_update(&context, secret, secret_length);
    rasura_hmac_final(&context, prk);
}

rasura_status rasura_hkdf_expand(uint8_t *out, size_t length, const uint8_t prk[32],
                                 const void *info, size_t info_length)
{
    rasura_hmac context;
    uint8_t block[RASURA_HMAC_BYTES];
    if (length > RASURA_HKDF_MAX_BYTES) {
        return RASURA_ERROR_MALFORMED;
    }
    for (uint8_t counter = 1; length > 0; counter++) {
        rasura_hmac_init(&context, prk, RASURA_HMAC_BYTES);
        if (counter > 1) {
            rasura_hmac_update(&context, block, sizeof block);
        }
        rasura_hmac_update(&context, info, info_length);
        rasura_hmac_update(&context, &counter, 1);
        rasura_hmac_final(&context, block);
        const size_t taken = smaller(length, sizeof block);
        rasura_copy(out, block, taken);
        out += taken;
        length -= taken;
    }
    rasura_wipe(block, sizeof block);
    return RASURA_OK;
}
