/* The design of "A lightweight remote attestation using PUFs and hash-based signatures for low-end
 * IoT devices", as printed. It is INSECURE, and is here for `rasura lab attest` to measure.
 * docs/papers.md lists its weaknesses. Nothing is wiped, and the caller is trusted with lengths. */
#ifndef RASURA_PUBLISHED_ATTEST_H
#define RASURA_PUBLISHED_ATTEST_H

#ifndef RASURA_INSECURE_PUBLISHED
#error "This design is insecure. Define RASURA_INSECURE_PUBLISHED to build it for an experiment."
#endif

#include "rasura/status.h"

enum {
    PUBLISHED_SHA384_BYTES = 48,
    PUBLISHED_SHA384_BLOCK_BYTES = 128,
    PUBLISHED_SDS_SIGNATURE_BYTES = 17 * PUBLISHED_SHA384_BYTES,
    PUBLISHED_REPEATS = 8,      /* cells for each bit of the seed */
    PUBLISHED_REQUEST_BYTES = 8 /* "RQST", then the attestation index, big-endian */
};

/* SHA-384 (FIPS 180-4), for messages under 512 MiB. */
typedef struct published_sha384 {
    uint64_t state[8];
    uint8_t block[PUBLISHED_SHA384_BLOCK_BYTES];
    uint32_t length;
} published_sha384;

void published_sha384_init(published_sha384 *context);
void published_sha384_update(published_sha384 *context, const void *data, size_t length);
void published_sha384_final(published_sha384 *context, uint8_t out[48]);

/* `out` may overlap `data`. */
void published_sha384_hash(uint8_t out[48], const void *data, size_t length);

/* With RASURA_SHA256_EXTERNAL, the port supplies this as well. */
void published_sha512_compress(uint64_t state[8], const uint8_t block[128]);

/* SDS-OTS (section 2.3). A public key is the hash of its 17 strings. */
void published_sds_public(uint8_t out[48], const uint8_t seed[48]);
void published_sds_sign(uint8_t *signature, const uint8_t seed[48], const uint8_t digest[48]);

/* Computes the public key that a signature implies. */
void published_sds_recover(uint8_t out[48], const uint8_t digest[48], const uint8_t *signature);

/* The verifier's public key, which the paper keeps in ROM. It also chooses the device's scheme. */
typedef struct published_tree {
    uint32_t w; /* of WOTS+ under XMSS, or 0 for SDS-OTS under a plain Merkle tree */
    uint32_t height;
    uint8_t root[48]; /* XMSS uses 32 bytes of it */
    uint8_t public_seed[32];
} published_tree;

/* Many-time signatures (section 2.4): a big-endian leaf number, for XMSS a randomiser, then the
 * one-time signature and the path. At w = 16 that is RFC 8391's encoding. */
RASURA_MUST_CHECK rasura_status published_mss_verify(const published_tree *tree,
                                                     const void *message, size_t length,
                                                     const uint8_t *signature);
RASURA_MUST_CHECK rasura_status published_xmss_verify(const published_tree *tree,
                                                      const void *message, size_t length,
                                                      const uint8_t *signature);

/* Enrols from `count` read-outs that lie back to back (section 2.1). All but the last show which
 * cells are random; the last gives the seed from those, and the response from its first
 * 8 * `seed_bytes` bytes, which is also the helper data's length. NO_KEY if too few are random. */
RASURA_MUST_CHECK rasura_status published_enrol(uint8_t *seed, uint8_t *helper, size_t seed_bytes,
                                                const uint8_t *readouts, size_t read_bytes,
                                                size_t count);

/* Decodes the repetition code. A tie gives 0, and nothing tells a wrong seed from the right one. */
void published_rebuild(uint8_t *seed, size_t seed_bytes, const uint8_t *sram,
                       const uint8_t *helper);

/* The one-time public key for an index. Enrolment hands the verifier that of index 0. */
void published_one_time_public(uint8_t *out, const published_tree *tree, const uint8_t *seed,
                               uint32_t index);

/* Step 3 of section 4.3. `request` is followed by the verifier's signature of it. The reply is the
 * measurement of `memory`, the next public key, and a one-time signature of both. */
RASURA_MUST_CHECK rasura_status published_attest(uint8_t *reply, const uint8_t *request,
                                                 const published_tree *tree, const uint8_t *sram,
                                                 const uint8_t *helper, const void *memory,
                                                 size_t memory_bytes);

#endif
