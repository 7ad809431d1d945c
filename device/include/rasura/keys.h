/* Every key that Rasura derives, on the device or on the host, has its label here. */
#ifndef RASURA_KEYS_H
#define RASURA_KEYS_H

#include "rasura/status.h"

#ifdef __cplusplus
extern "C" {
#endif

enum {
    RASURA_KEY_BYTES = 32,
    RASURA_LINK_KEY_BYTES = 16
};

/* Stored keys depend on these values, so they never change. */
typedef enum rasura_label {
    /* From a device's seed. */
    RASURA_LABEL_MAC = 1,
    RASURA_LABEL_LINK_ROOT = 2,
    RASURA_LABEL_ONE_TIME_KEY = 3,
    RASURA_LABEL_ONE_TIME_RANDOMISER = 4,
    RASURA_LABEL_MATCH_SECRET = 5,
    RASURA_LABEL_MISMATCH_SECRET = 6,
    RASURA_LABEL_CHECKPOINT_KEY = 7, /* with the install id in place of the index */
    RASURA_LABEL_ORDER = 8,
    RASURA_LABEL_NONCE = 9,         /* with the boot number and the order count */
    RASURA_LABEL_INSTALL_SEAL = 10, /* with the journal's record of an install */

    /* From the link root, with the install id in place of the index. */
    RASURA_LABEL_LINK_KEY = 32,
    /* From the link root, with an install's link salt. With MAC orders it stands in for the root.
     */
    RASURA_LABEL_SALTED_LINK_ROOT = 33,

    /* From the MAC key, with the claims of one boot in place of the index. */
    RASURA_LABEL_BOOT_KEY = 48,

    /* From the order key, with the order count as the index. */
    RASURA_LABEL_STAGING = 49,

    /* From the verifier's seed. */
    RASURA_LABEL_HOME = 63, /* with the SHA-256 of its purpose and subject in place of the index */
    RASURA_LABEL_ROOT = 64,
    RASURA_LABEL_GENERATION = 65,
    RASURA_LABEL_SUBTREE = 66,
    RASURA_LABEL_TREE_IDENTIFIER = 67,
    RASURA_LABEL_TREE_SEED = 68,
    RASURA_LABEL_TREE_RANDOMISER = 69
} rasura_label;

/* HKDF-Expand of `parent` with the info "rasura", 1, label, LE32(index). */
void rasura_key_derive(uint8_t out[RASURA_KEY_BYTES], const uint8_t parent[RASURA_KEY_BYTES],
                       rasura_label label, uint32_t index);

/* The same, with any bytes in place of the index. A label always takes the same length.
 * In both, `out` may be `parent`. */
void rasura_key_derive_for(uint8_t out[RASURA_KEY_BYTES], const uint8_t parent[RASURA_KEY_BYTES],
                           rasura_label label, const void *context, size_t length);

/* The link root of a device with the first ROM and no isolation. */
void rasura_key_public_link_root(uint8_t out[RASURA_KEY_BYTES], const uint8_t device_id[16]);

/* Writes the link key of one install, and returns its link address. */
uint32_t rasura_key_link(uint8_t out[RASURA_LINK_KEY_BYTES], const uint8_t root[RASURA_KEY_BYTES],
                         const uint8_t install_id[16]);

#ifdef __cplusplus
}
#endif

#endif
