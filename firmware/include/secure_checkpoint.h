/* Checkpoints that TrustZone's secure world keeps for the application. docs/data.md has an example.
 * On a board without TrustZone, each call returns RASURA_ERROR_UNSUPPORTED. */
#ifndef RASURA_SECURE_CHECKPOINT_H
#define RASURA_SECURE_CHECKPOINT_H

#include "rasura/checkpoint.h"
#include "rasura/command.h"

#ifdef __cplusplus
extern "C" {
#endif

enum {
    RASURA_SECURE_MAX_REGIONS = 8
};

/* Each call takes the same regions. It returns MALFORMED unless all lie in RAM that the caller can
 * write, and SPACE if they are too many or too large. None may hold the caller's stack. */

/* If power fails or this does, the last save still stands. */
RASURA_MUST_CHECK rasura_status rasura_secure_save(const rasura_saved_region *regions,
                                                   size_t count);

/* Loads the newest save. `start` says whether there was one, and if not, why. */
RASURA_MUST_CHECK rasura_status rasura_secure_restore(rasura_start *start,
                                                      const rasura_saved_region *regions,
                                                      size_t count);

/* Makes the next start a cold one. */
RASURA_MUST_CHECK rasura_status rasura_secure_forget(const rasura_saved_region *regions,
                                                     size_t count);

/* On a board with `staging`: the same with a version of your own, which is not 0, in place of the
 * regions' addresses. After REINSTALLED, `carry` loads a save from before an update, as
 * rasura_checkpoint_carry does. */
RASURA_MUST_CHECK rasura_status rasura_secure_save_as(uint32_t version,
                                                      const rasura_saved_region *regions,
                                                      size_t count);
RASURA_MUST_CHECK rasura_status rasura_secure_restore_as(rasura_start *start, uint32_t version,
                                                         const rasura_saved_region *regions,
                                                         size_t count);
RASURA_MUST_CHECK rasura_status rasura_secure_carry(rasura_start *start, uint32_t version,
                                                    const rasura_saved_region *regions,
                                                    size_t count);

typedef enum rasura_secure_request {
    RASURA_SECURE_SAVE = 1,
    RASURA_SECURE_RESTORE = 2,
    RASURA_SECURE_FORGET = 3,
    RASURA_SECURE_CARRY = 4
} rasura_secure_request;

/* What crosses the gate, as both request and reply. */
typedef struct rasura_secure_call {
    rasura_tag tag;
    uint8_t request;
    uint8_t start; /* in the reply to a restore */
    uint8_t count;
    struct {
        uint8_t start[4];
        uint8_t length[4];
    } regions[RASURA_SECURE_MAX_REGIONS];
    uint8_t version[4]; /* sent only if it is not 0 */
} rasura_secure_call;

#ifdef __cplusplus
}
#endif

#endif
