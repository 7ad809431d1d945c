/* The device's secret, rebuilt from the power-up state of its SRAM.
 * docs/formats.md has the helper data. */
#ifndef RASURA_PUF_H
#define RASURA_PUF_H

#include "rasura/status.h"

#ifdef __cplusplus
extern "C" {
#endif

enum {
    RASURA_PUF_SRAM_BYTES = 4096,
    RASURA_PUF_HELPER_BYTES = 2604,
    RASURA_PUF_HELPER_VERSION = 1 /* the first byte of the helper data */
};

/* Rebuilds the seed that was enrolled with `helper`. On failure the seed is zeroed, and the status
 * is RASURA_ERROR_NO_KEY, or RASURA_ERROR_UNSUPPORTED for helper data of another version.
 *
 * Branches and addresses depend on the helper data and on the status, never on the SRAM.
 * Any helper data is memory-safe, but it must be write-locked: whoever can alter it and watch the
 * status learns the SRAM's contents. So does whoever reads it from two enrolments of one chip. */
RASURA_MUST_CHECK rasura_status rasura_puf_rebuild(uint8_t seed[32],
                                                   const uint8_t sram[RASURA_PUF_SRAM_BYTES],
                                                   const uint8_t helper[RASURA_PUF_HELPER_BYTES]);

#ifdef __cplusplus
}
#endif

#endif
