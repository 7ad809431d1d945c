/* Attestation: proves which silicon this is, and what its slot holds. It keeps no state. */
#ifndef RASURA_ATTEST_H
#define RASURA_ATTEST_H

#include "rasura/command.h"
#include "rasura/state.h"

#ifdef __cplusplus
extern "C" {
#endif

/* ATTEST and EXAMINE. The order's MAC or signature follows. */
typedef struct rasura_attest_request {
    rasura_command command;
    uint8_t index[4]; /* of the one-time key to answer with */
    uint8_t nonce[32];
    uint8_t offset[4]; /* the range to measure, within the slot */
    uint8_t length[4];
    uint8_t expected[RASURA_DIGEST_BYTES];
} rasura_attest_request;

/* What the MAC vouches for, beside the request. */
typedef struct rasura_evidence {
    uint8_t measurement[RASURA_DIGEST_BYTES];
    uint8_t install_id[RASURA_ID_BYTES];
} rasura_evidence;

/* What would let an attacker around the ROM. A device is locked if none is set. */
typedef enum rasura_exposure {
    RASURA_EXPOSED_DEBUG_PORT = 1,
    RASURA_EXPOSED_FLASH_PATCH = 2,
    RASURA_EXPOSED_OPTION_BYTES = 4,
    RASURA_EXPOSED_ROM = 8 /* an application can write the ROM's flash */
} rasura_exposure;

/* What a ROM knows of itself. A field that a board or a ROM does not have is zero. */
typedef struct rasura_condition {
    uint8_t exposure;       /* of rasura_exposure */
    uint8_t marks;          /* of rasura_mark */
    uint8_t setback;        /* a rasura_setback, from the last staged order */
    uint8_t trial_boots;    /* that are left */
    uint8_t boot_number[4]; /* of the last boot that was given keys */
    uint8_t boots_left[4];
    uint8_t order_count[4];
    uint8_t security_number[4];
    uint8_t marks_left[4]; /* of checkpoints, and link epochs: an estimate */
} rasura_condition;

/* What one-time key `index` signs, after a tag, the device id and `index`. It follows from the seed
 * and the index alone, so no replay can make that key sign anything else. */
typedef struct rasura_next_key {
    uint8_t public_key[RASURA_DIGEST_BYTES];
    uint8_t match_digest[RASURA_DIGEST_BYTES];
    uint8_t mismatch_digest[RASURA_DIGEST_BYTES];
} rasura_next_key;

/* Answers the request in `message`. The reply is a tag and the evidence; then the MAC, if enrolled
 * for it; then, if enrolled for signatures, the next key, one of the two secrets and the signature.
 * `install_id` is all zeros if nothing is installed. `message` may be an application's memory. */
RASURA_MUST_CHECK rasura_status rasura_attest(const rasura_authority *authority,
                                              const uint8_t install_id[RASURA_ID_BYTES],
                                              rasura_message *message);

/* The same for a device that knows its condition. In the reply to EXAMINE that follows the
 * evidence, under the MAC. In the reply to either request, a tamper mark selects the mismatch
 * secret. */
RASURA_MUST_CHECK rasura_status rasura_examine(const rasura_authority *authority,
                                               const uint8_t install_id[RASURA_ID_BYTES],
                                               const rasura_condition *condition,
                                               rasura_message *message);

#ifdef __cplusplus
}
#endif

#endif
