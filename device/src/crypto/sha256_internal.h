/* What SHA-256 shares with its kernels and with hash-based signatures. */
#ifndef RASURA_CRYPTO_SHA256_INTERNAL_H
#define RASURA_CRYPTO_SHA256_INTERNAL_H

#include "crypto/kernels.h"
#include "rasura/sha256.h"

extern const uint32_t rasura_sha256_initial[8];
extern const uint32_t rasura_sha256_constants[64];

/* rasura_sha256_compress in plain C. Always built, so that kernels can be compared with it. */
void rasura_sha256_compress_plain(uint32_t state[8], const uint8_t *blocks, size_t count);

/* One link of a Winternitz chain: a 55-byte message with its padding, which just fill a block. */
typedef union rasura_chain {
    uint8_t bytes[RASURA_SHA256_BLOCK_BYTES];
    uint32_t words[16]; /* for alignment */
} rasura_chain;

enum {
    CHAIN_LEAF = 16, /* after the identifier */
    CHAIN_NUMBER = 20,
    CHAIN_STEP = 22,
    CHAIN_VALUE = 23,
    CHAIN_PADDING = 55
};

/* `steps` times, at least once: replaces the value by the hash of the link, and adds one to the
 * step, modulo 256. */
void rasura_sha256_chain(rasura_chain *chain, unsigned steps);

/* The same, by calling rasura_sha256_compress. Always built. */
void rasura_sha256_chain_plain(rasura_chain *chain, unsigned steps);

/* For a kernel's working words: one store each, where rasura_wipe may need four. */
static inline void wipe_words(volatile uint32_t *words, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        words[i] = 0;
    }
}

#endif
