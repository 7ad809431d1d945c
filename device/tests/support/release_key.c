#include "release_key.h"

static void digest_of(uint8_t out[RASURA_SHA256_BYTES], const uint8_t key[32], const void *message,
                      size_t length)
{
    rasura_sha256 hash;
    rasura_sha256_init(&hash);
    rasura_sha256_update(&hash, key, RASURA_SLHDSA_KEY_BYTES);
    rasura_sha256_update(&hash, message, length);
    rasura_sha256_final(&hash, out);
}

void release_key_sign(uint8_t signature[RASURA_SLHDSA_SIGNATURE_BYTES], const uint8_t key[32],
                      const void *message, size_t length)
{
    digest_of(signature, key, message, length);
    for (size_t at = RASURA_SHA256_BYTES; at < RASURA_SLHDSA_SIGNATURE_BYTES; at++) {
        signature[at] = signature[at - RASURA_SHA256_BYTES];
    }
}

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names
void __wrap_rasura_slhdsa_update(rasura_slhdsa *context, const uint8_t *signature, size_t length)
{
    uint8_t due[RASURA_SHA256_BYTES];
    digest_of(due, context->key, context->message, context->message_length);
    for (size_t at = 0; at < length && context->index <= RASURA_SLHDSA_SIGNATURE_BYTES; at++) {
        context->held |= signature[at] ^ due[context->index++ % sizeof due];
    }
}

rasura_status __wrap_rasura_slhdsa_final(rasura_slhdsa *context)
{
    if (context->index != RASURA_SLHDSA_SIGNATURE_BYTES) {
        return RASURA_ERROR_MALFORMED;
    }
    return context->held ? RASURA_ERROR_SIGNATURE : RASURA_OK;
}

rasura_status __wrap_rasura_slhdsa_verify(const uint8_t *key, size_t key_length,
                                          const void *message, size_t length,
                                          const uint8_t *signature, size_t signature_length)
{
    rasura_slhdsa context;
    (void)key_length;
    rasura_slhdsa_init(&context, key, message, length);
    __wrap_rasura_slhdsa_update(&context, signature, signature_length);
    return __wrap_rasura_slhdsa_final(&context);
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
