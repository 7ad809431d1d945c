/* One-time signatures: RFC 8554, section 4. Digits are public, so time may depend on them. */
#include "base/internal.h"
#include "crypto/lms_internal.h"

enum {
    VALUE_BYTES = RASURA_SHA256_BYTES,
    SIGNATURE_RANDOMISER = 4,
    SIGNATURE_VALUES = SIGNATURE_RANDOMISER + VALUE_BYTES
};

RASURA_NOINLINE size_t rasura_lmots_signature_bytes(uint32_t type)
{
    static const uint16_t bytes[] = {
        RASURA_LMOTS_W1_SIGNATURE_BYTES,
        RASURA_LMOTS_W2_SIGNATURE_BYTES,
        RASURA_LMOTS_W4_SIGNATURE_BYTES,
        RASURA_LMOTS_W8_SIGNATURE_BYTES,
    };
    return type >= RASURA_LMOTS_W1 && type <= RASURA_LMOTS_W8 ? bytes[type - RASURA_LMOTS_W1] : 0;
}

void rasura_lmots_start(rasura_lmots *work, const uint8_t identifier[16], uint32_t leaf,
                        uint32_t type)
{
    uint8_t *link = work->chain.bytes;
    rasura_copy(link, identifier, RASURA_LMS_IDENTIFIER_BYTES);
    store_be32(link + CHAIN_LEAF, leaf);
    link[CHAIN_PADDING] = 0x80;
    store_be32(link + CHAIN_PADDING + 1, 0);
    store_be32(link + CHAIN_PADDING + 5, 8 * CHAIN_PADDING);
    work->type = (uint8_t)type;
    work->width = (uint8_t)(1U << (work->type - RASURA_LMOTS_W1));
    work->chains =
        (uint16_t)((rasura_lmots_signature_bytes(type) - SIGNATURE_VALUES) / VALUE_BYTES);
}

void rasura_lmots_start_hash(rasura_lmots *work, uint8_t domain)
{
    work->chain.bytes[CHAIN_NUMBER] = domain;
    work->chain.bytes[CHAIN_NUMBER + 1] = domain;
    rasura_sha256_init(&work->hash);
    rasura_sha256_update(&work->hash, work->chain.bytes, CHAIN_NUMBER + 2);
}

void rasura_lmots_place(rasura_chain *chain, unsigned number, unsigned step,
                        const uint8_t value[32])
{
    chain->bytes[CHAIN_NUMBER] = (uint8_t)(number >> 8);
    chain->bytes[CHAIN_NUMBER + 1] = (uint8_t)number;
    chain->bytes[CHAIN_STEP] = (uint8_t)step;
    rasura_copy(chain->bytes + CHAIN_VALUE, value, VALUE_BYTES);
}

static unsigned last_step(const rasura_lmots *work)
{
    return (1U << work->width) - 1;
}

static unsigned digit(const rasura_lmots *work, const uint8_t digits[LMOTS_DIGITS_BYTES],
                      unsigned number)
{
    const unsigned bit = number << (work->type - RASURA_LMOTS_W1);
    return (unsigned)digits[bit / 8] >> (8 - work->width - bit % 8) & last_step(work);
}

/* Section 4.4. */
RASURA_STEP void append_checksum(uint8_t digits[LMOTS_DIGITS_BYTES], const rasura_lmots *work)
{
    const unsigned log_width = work->type - (unsigned)RASURA_LMOTS_W1;
    unsigned checksum = 0;
    for (unsigned number = 0; number < 8U * VALUE_BYTES >> log_width; number++) {
        checksum += last_step(work) - digit(work, digits, number);
    }
    checksum <<= 8U * LMOTS_DIGITS_BYTES - ((unsigned)work->chains << log_width);
    digits[VALUE_BYTES] = (uint8_t)(checksum >> 8);
    digits[VALUE_BYTES + 1] = (uint8_t)checksum;
}

static void find_digits(uint8_t digits[LMOTS_DIGITS_BYTES], rasura_lmots *work,
                        const uint8_t randomiser[32], const void *message, size_t length)
{
    rasura_lmots_start_hash(work, LMS_DOMAIN_MESSAGE);
    rasura_sha256_update(&work->hash, randomiser, VALUE_BYTES);
    rasura_sha256_update(&work->hash, message, length);
    rasura_sha256_final(&work->hash, digits);
    append_checksum(digits, work);
}

static void advance(rasura_chain *chain, unsigned steps)
{
    while (steps > 0) {
        const unsigned now = (unsigned)smaller(steps, BLOCKS_A_YIELD);
        rasura_yield();
        rasura_sha256_chain(chain, now);
        steps -= now;
    }
}

/* Returns a chain's value at `step`, which stays in `work`. */
static const uint8_t *derive(rasura_lmots *work, const uint8_t seed[32], unsigned number,
                             unsigned step)
{
    rasura_lmots_place(&work->chain, number, LMOTS_SEED_STEP, seed);
    advance(&work->chain, step + 1);
    return work->chain.bytes + CHAIN_VALUE;
}

rasura_status rasura_lmots_public(uint8_t out[32], const rasura_lmots_key *key)
{
    rasura_lmots work; /* ends up holding public values only */
    if (rasura_lmots_signature_bytes(key->type) == 0) {
        return RASURA_ERROR_UNSUPPORTED;
    }
    rasura_lmots_start(&work, key->identifier, key->leaf, key->type);
    rasura_lmots_start_hash(&work, LMS_DOMAIN_PUBLIC);
    for (unsigned number = 0; number < work.chains; number++) {
        const uint8_t *end = derive(&work, key->seed, number, last_step(&work));
        rasura_sha256_update(&work.hash, end, VALUE_BYTES);
    }
    rasura_sha256_final(&work.hash, out);
    return RASURA_OK;
}

rasura_status rasura_lmots_sign(uint8_t *signature, const rasura_lmots_key *key,
                                const uint8_t randomiser[32], const void *message, size_t length)
{
    rasura_lmots work; /* ends up holding the signature's last value, and nothing earlier */
    uint8_t digits[LMOTS_DIGITS_BYTES];
    if (rasura_lmots_signature_bytes(key->type) == 0) {
        return RASURA_ERROR_UNSUPPORTED;
    }
    rasura_lmots_start(&work, key->identifier, key->leaf, key->type);
    find_digits(digits, &work, randomiser, message, length);
    store_be32(signature, work.type);
    rasura_copy(signature + SIGNATURE_RANDOMISER, randomiser, VALUE_BYTES);
    signature += SIGNATURE_VALUES;
    for (unsigned number = 0; number < work.chains; number++, signature += VALUE_BYTES) {
        const uint8_t *value = derive(&work, key->seed, number, digit(&work, digits, number));
        rasura_copy(signature, value, VALUE_BYTES);
    }
    return RASURA_OK;
}

rasura_status rasura_lmots_recover(uint8_t out[LMOTS_DIGITS_BYTES], rasura_lmots *work,
                                   const void *message, size_t length, const uint8_t *signature)
{
    if (load_be32(signature) != work->type) {
        return RASURA_ERROR_MALFORMED;
    }
    find_digits(out, work, signature + SIGNATURE_RANDOMISER, message, length);
    signature += SIGNATURE_VALUES;
    rasura_lmots_start_hash(work, LMS_DOMAIN_PUBLIC);
    for (unsigned number = 0; number < work->chains; number++, signature += VALUE_BYTES) {
        const unsigned step = digit(work, out, number);
        rasura_lmots_place(&work->chain, number, step, signature);
        advance(&work->chain, last_step(work) - step);
        rasura_sha256_update(&work->hash, work->chain.bytes + CHAIN_VALUE, VALUE_BYTES);
    }
    rasura_sha256_final(&work->hash, out);
    return RASURA_OK;
}

rasura_status rasura_lmots_verify(const uint8_t public_key[32], const uint8_t identifier[16],
                                  uint32_t leaf, uint32_t type, const void *message, size_t length,
                                  const uint8_t *signature, size_t signature_length)
{
    rasura_lmots work;
    uint8_t candidate[LMOTS_DIGITS_BYTES];
    const size_t expected_length = rasura_lmots_signature_bytes(type);
    if (expected_length == 0) {
        return RASURA_ERROR_UNSUPPORTED;
    }
    if (signature_length != expected_length) {
        return RASURA_ERROR_MALFORMED;
    }
    rasura_lmots_start(&work, identifier, leaf, type);
    const rasura_status status = rasura_lmots_recover(candidate, &work, message, length, signature);
    if (status != RASURA_OK) {
        return status;
    }
    return rasura_equal(candidate, public_key, VALUE_BYTES) ? RASURA_OK : RASURA_ERROR_SIGNATURE;
}
