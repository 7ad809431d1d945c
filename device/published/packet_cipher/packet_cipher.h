/* A hash-based cipher for IoT devices and fog nodes, as its paper prints it.
 * INSECURE: it exists to be measured. docs/papers.md says how it fails. */
#ifndef RASURA_PUBLISHED_PACKET_CIPHER_H
#define RASURA_PUBLISHED_PACKET_CIPHER_H

#ifndef RASURA_INSECURE_PUBLISHED
#error "this design is insecure, and builds only with RASURA_INSECURE_PUBLISHED"
#endif

#include "rasura/status.h"

enum {
    PACKET_CIPHER_KEY_BYTES = 27,
    PACKET_CIPHER_COUNTER_BYTES = 5,
    PACKET_CIPHER_MAX_DATA = 55
};

/* Any hash with 32 bytes of output, which may overlap its input. */
typedef void packet_cipher_hash(uint8_t out[32], const void *data, size_t length);

/* The paper's choice. */
void packet_cipher_blake2s(uint8_t out[32], const void *data, size_t length);

/* Both parties start alike. The paper wants the counters in non-volatile memory, and gives no way
 * to keep them there through a power cut. */
typedef struct packet_cipher {
    uint8_t key[PACKET_CIPHER_KEY_BYTES];
    uint8_t counters[2][PACKET_CIPHER_COUNTER_BYTES]; /* big-endian; the first is for sending */
    uint8_t receiving;                                /* which of them is for receiving */
    packet_cipher_hash *hash;
} packet_cipher;

/* `counters` is 1 for one that both directions share, or 2 for one each. */
void packet_cipher_init(packet_cipher *cipher, const uint8_t key[27], packet_cipher_hash *hash,
                        int counters);

/* Writes the data, zeros up to 55 bytes, the length and the key's first 8 bytes, under one pad. */
RASURA_MUST_CHECK rasura_status packet_cipher_encrypt(packet_cipher *cipher, uint8_t packet[64],
                                                      const uint8_t *data, size_t length);

/* The same in two steps, so that pads can be computed ahead. Use them in order. */
void packet_cipher_next_pad(packet_cipher *cipher, uint8_t pad[32]);
RASURA_MUST_CHECK rasura_status packet_cipher_encrypt_with(const packet_cipher *cipher,
                                                           uint8_t packet[64], const uint8_t *data,
                                                           size_t length, const uint8_t pad[32]);

/* Decrypts in place, with the next counter or one of the `look_ahead` after it. Returns the data's
 * length, or a negative status with the counter put back. */
RASURA_MUST_CHECK int packet_cipher_decrypt(packet_cipher *cipher, uint8_t packet[64],
                                            size_t look_ahead);

#endif
