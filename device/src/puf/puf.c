/* The extractor: votes on each bit of the response, corrects it, and hashes it. */
#include "rasura/puf.h"

#include "base/internal.h"
#include "puf/bch.h"
#include "puf/count_ones.h"
#include "rasura/hmac.h"

enum {
    PAIR_GAP = 64, /* bytes between the two cells of a pair */
    REPEATS = 9,   /* pairs for each bit of the response */

    /* The helper data, after its version byte. */
    SELECTION_AT = 1,
    SELECTION_BYTES = RASURA_PUF_SRAM_BYTES / 2,
    OFFSETS_AT = SELECTION_AT + SELECTION_BYTES,
    SYNDROMES_AT = OFFSETS_AT + BCH_BITS
};

typedef char
    layout_fills_the_helper_data[SYNDROMES_AT + BCH_SYNDROME_BYTES == RASURA_PUF_HELPER_BYTES ? 1
                                                                                              : -1];

/* A word holds 16 pairs: first cells in its lower half, second cells in its upper. */
#define BOTH_CELLS UINT32_C(0x00010001)

static uint32_t load_16_cells(const uint8_t in[2])
{
    return (uint32_t)in[0] | (uint32_t)in[1] << 8;
}

/* Sets each bit of a zeroed response to the majority of the 18 cells in its nine pairs. Only the
 * helper data steers this. Returns 0 if it selects too few pairs. */
static RASURA_NOINLINE int vote(uint8_t response[BCH_WORD_BYTES], const uint8_t *sram,
                                const uint8_t *helper)
{
    unsigned next = 0;     /* byte of the selection */
    uint32_t selected = 0; /* pairs in `cells` that have yet to vote */
    uint32_t cells = 0;    /* second cells are inverted, so that a pair agrees */
    for (unsigned bit = 0; bit < BCH_BITS; bit++) {
        uint32_t ballots = 0;
        if (bit % 64 == 0) {
            rasura_yield();
        }
        for (unsigned left = REPEATS; left > 0; left--) {
            for (; selected == 0; next += 2) {
                if (next == SELECTION_BYTES) {
                    return 0;
                }
                const uint8_t *first = sram + next + (next & (0u - PAIR_GAP));
                cells = load_16_cells(first) | ~load_16_cells(first + PAIR_GAP) << 16;
                selected = load_16_cells(helper + SELECTION_AT + next);
            }
            const uint32_t pair = selected & (0 - selected);
            selected ^= pair;
            /* Adding 0x7fff carries a set bit to the top of its half, wherever it was. */
            const uint32_t carried = (cells & pair * BOTH_CELLS) + 0x7fff * BOTH_CELLS;
            ballots = ballots >> 1 | (carried & 0x8000 * BOTH_CELLS);
        }
        /* The first pair is the bit itself. The other eight, now the top byte of each half, differ
         * from it by their offsets. */
        ballots ^= helper[OFFSETS_AT + bit] * (BOTH_CELLS << 8);
        /* Negative for a majority of ones. Without the volatile, Clang would compare and branch. */
        const volatile uint32_t margin = REPEATS - count_ones(ballots);
        response[bit / 8] |= (uint8_t)(margin >> 31 << bit % 8);
    }
    return 1;
}

rasura_status rasura_puf_rebuild(uint8_t seed[32], const uint8_t sram[RASURA_PUF_SRAM_BYTES],
                                 const uint8_t helper[RASURA_PUF_HELPER_BYTES])
{
    static const uint8_t salt[] = "rasura puf";
    rasura_hmac hmac;
    rasura_wipe(seed, 32);
    if (helper[0] != RASURA_PUF_HELPER_VERSION) {
        return RASURA_ERROR_UNSUPPORTED;
    }

    /* The response is exactly the first block to be hashed. It is built in the hash's own buffer,
     * which the key has just left empty, to spare the stack a second one. */
    rasura_hmac_init(&hmac, salt, sizeof salt - 1);
    uint8_t *response = hmac.inner.block;
    rasura_wipe(response, BCH_WORD_BYTES);

    /* This branch shows whether decoding succeeded, which the caller is told anyway. */
    if (!vote(response, sram, helper) || !rasura_bch_correct(response, helper + SYNDROMES_AT)) {
        rasura_wipe(&hmac, sizeof hmac);
        return RASURA_ERROR_NO_KEY;
    }

    /* HKDF-Extract, RFC 5869 section 2.2. With the helper data in it, altered helper data that
     * still decodes gives an unrelated seed. */
    rasura_hmac_update(&hmac, response, BCH_WORD_BYTES);
    rasura_hmac_update(&hmac, helper, RASURA_PUF_HELPER_BYTES);
    rasura_hmac_final(&hmac, seed);
    return RASURA_OK;
}
