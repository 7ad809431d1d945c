/* Syndromes, Berlekamp-Massey and a search for roots, all bit-sliced: one pass over nine words
 * works on 32 elements of GF(512). That needs no logarithm tables, so no branch and no address
 * depends on the word, on the errors or on how many there are. */
#include "puf/bch.h"

#include "base/internal.h"
#include "puf/count_ones.h"

enum {
    FIELD_BITS = 9,
    LANES = 32,
    A_TO_THE_32 = 0xa9
};

#define ALL_LANES UINT32_MAX

/* Lane n is the element whose coefficient of a^k is bit n of plane[k]. */
typedef struct lanes {
    uint32_t plane[FIELD_BITS];
} lanes;

/* Lane n holds a^n. */
static const lanes powers = {{0x390c4201, 0x72188402, 0xe4310804, 0xc8621008, 0xa9c86210,
                              0x5390c420, 0xa7218840, 0x4e431080, 0x9c862100}};

/* Lane n, below 22, holds a^(2n+1), and its minimal polynomial without the term x^9. */
static const lanes odd_powers = {{0x00086210, 0x000f5281, 0x0010c420, 0x001ea502, 0x0029ea50,
                                  0x00321884, 0x0013d4a0, 0x00243108, 0x0027a940}};
static const lanes minimal_polynomials = {{0x003fffff, 0x0035f550, 0x000c2660, 0x002de92a,
                                           0x0011855f, 0x001458e4, 0x003d59c2, 0x00293b08,
                                           0x003a7a94}};

/* Spreads the lowest bit over the word. */
static uint32_t mask_of(uint32_t bit)
{
    return 0 - (bit & 1);
}

static uint32_t parity(uint32_t bits)
{
    bits ^= bits >> 16;
    bits ^= bits >> 8;
    bits ^= bits >> 4;
    bits ^= bits >> 2;
    return (bits ^ bits >> 1) & 1;
}

static void fill(lanes *out, uint32_t element)
{
    for (unsigned k = 0; k < FIELD_BITS; k++) {
        out->plane[k] = mask_of(element >> k);
    }
}

/* Moves every lane up by one, and puts `element` in lane 0. */
static void push(lanes *queue, uint32_t element)
{
    for (unsigned k = 0; k < FIELD_BITS; k++) {
        queue->plane[k] = queue->plane[k] << 1 | (element >> k & 1);
    }
}

/* Adds up the lanes that `which` names; with one lane, reads it. */
static uint32_t sum(const lanes *terms, uint32_t which)
{
    uint32_t element = 0;
    for (unsigned k = 0; k < FIELD_BITS; k++) {
        element |= parity(terms->plane[k] & which) << k;
    }
    return element;
}

/* out = left * right + element, in each lane, by Horner's rule. `out` may be either factor. A
 * rebuild spends most of its time here, so the planes are named one by one, which keeps them in
 * registers. The volatile stops the compiler from copying the factor to the stack. */
static void multiply_add(lanes *out, const lanes *left, const lanes *right, uint32_t element)
{
    const volatile uint32_t *factor = left->plane;
    const uint32_t *next = right->plane + FIELD_BITS;
    uint32_t p0 = 0, p1 = 0, p2 = 0, p3 = 0, p4 = 0, p5 = 0, p6 = 0, p7 = 0, p8 = 0;
    element <<= 32 - FIELD_BITS;
    do {
        const uint32_t bit = *--next;
        const uint32_t carry = p8; /* a^9 = a^4 + 1 */
        p8 = p7 ^ (factor[8] & bit);
        p7 = p6 ^ (factor[7] & bit);
        p6 = p5 ^ (factor[6] & bit);
        p5 = p4 ^ (factor[5] & bit);
        p4 = p3 ^ (factor[4] & bit) ^ carry;
        p3 = p2 ^ (factor[3] & bit);
        p2 = p1 ^ (factor[2] & bit);
        p1 = p0 ^ (factor[1] & bit);
        p0 = carry ^ (factor[0] & bit) ^ mask_of(element >> 31);
        element <<= 1;
    } while (next != right->plane);
    *out = (lanes){{p0, p1, p2, p3, p4, p5, p6, p7, p8}};
}

/* Sets lane n to the word's value at a^(2n+1). Its remainder by that point's minimal polynomial
 * has the same value there, and takes only a shift register to find. */
static RASURA_NOINLINE void evaluate_word(lanes *values, const uint8_t word[BCH_WORD_BYTES])
{
    const volatile uint32_t *taps =
        minimal_polynomials.plane; /* a load is shorter than a constant */
    uint32_t p0 = 0, p1 = 0, p2 = 0, p3 = 0, p4 = 0, p5 = 0, p6 = 0, p7 = 0, p8 = 0;
    for (unsigned i = BCH_BITS; i-- > 0;) {
        const uint32_t carry = p8;
        p8 = p7 ^ (taps[8] & carry);
        p7 = p6 ^ (taps[7] & carry);
        p6 = p5 ^ (taps[6] & carry);
        p5 = p4 ^ (taps[5] & carry);
        p4 = p3 ^ (taps[4] & carry);
        p3 = p2 ^ (taps[3] & carry);
        p2 = p1 ^ (taps[2] & carry);
        p1 = p0 ^ (taps[1] & carry);
        p0 = carry ^ mask_of((uint32_t)word[i / 8] >> i % 8);
    }
    lanes remainder = {{p0, p1, p2, p3, p4, p5, p6, p7, p8}};
    fill(values, 0);
    for (unsigned k = FIELD_BITS; k-- > 0;) {
        multiply_add(values, values, &odd_powers, 0);
        values->plane[0] ^= remainder.plane[k];
    }
    rasura_wipe(&remainder, sizeof remainder);
}

/* Berlekamp-Massey without inversions. In a binary code every second discrepancy is zero, so each
 * round takes two syndromes. Lane n of `locator` becomes the coefficient of x^n. Returns the
 * number of errors that it stands for; terms fall off the top lane only when that is past 22. */
static RASURA_NOINLINE uint32_t find_locator(lanes *locator, const lanes *values,
                                             const uint8_t wanted[BCH_SYNDROME_BYTES])
{
    struct {
        lanes syndromes; /* of the errors, the newest in lane 0 */
        lanes previous;  /* the locator before it last grew, times x for each syndrome since */
        lanes term;
        lanes scale;
    } work;
    uint32_t errors = 0;
    uint32_t previous_discrepancy = 1;
    rasura_wipe(&work, sizeof work);
    fill(locator, 0);
    locator->plane[0] = 1;
    work.previous.plane[0] = 2;

    for (unsigned round = 0; round < BCH_ERRORS; round++, wanted += 2) {
        const uint32_t lane = (uint32_t)1 << round;
        rasura_yield();
        push(&work.syndromes, sum(values, lane) ^ wanted[0] ^ (uint32_t)wanted[1] << 8);
        multiply_add(&work.term, locator, &work.syndromes, 0);
        const uint32_t discrepancy = sum(&work.term, ALL_LANES);

        /* It grows if discrepancy != 0 and errors <= round. The volatile hides from the compiler
         * that this is a truth value, on which it would branch. */
        const volatile uint32_t hidden = mask_of(((0 - discrepancy) & (errors - round - 1)) >> 31);
        const uint32_t grows = hidden;

        /* locator = locator * previous_discrepancy + previous * discrepancy */
        fill(&work.term, discrepancy);
        multiply_add(&work.term, &work.term, &work.previous, 0);
        for (unsigned k = 0; k < FIELD_BITS; k++) {
            const uint32_t kept = work.previous.plane[k];
            work.previous.plane[k] = (kept ^ (grows & (kept ^ locator->plane[k]))) << 2;
        }
        fill(&work.scale, previous_discrepancy);
        multiply_add(locator, locator, &work.scale, 0);
        for (unsigned k = 0; k < FIELD_BITS; k++) {
            locator->plane[k] ^= work.term.plane[k];
        }
        previous_discrepancy ^= grows & (previous_discrepancy ^ discrepancy);
        errors ^= grows & (errors ^ (2 * round + 1 - errors));

        /* Syndrome 2n is the square of syndrome n. */
        multiply_add(&work.term, &work.syndromes, &work.syndromes, 0);
        push(&work.syndromes, sum(&work.term, lane));
    }
    rasura_wipe(&work, sizeof work);
    return errors;
}

/* Flips bit i wherever the locator, read backwards, is zero at a^i. Returns how many it flipped,
 * which is at most 22 because the locator's constant term is never zero. */
static RASURA_NOINLINE uint32_t flip_roots(uint8_t word[BCH_WORD_BYTES], const lanes *locator)
{
    struct {
        uint16_t coefficient[BCH_ERRORS + 1];
        lanes points;
        lanes value;
    } work;
    uint32_t flipped = 0;
    for (unsigned n = 0; n <= BCH_ERRORS; n++) {
        work.coefficient[n] = (uint16_t)sum(locator, (uint32_t)1 << n);
    }
    rasura_copy(&work.points, &powers, sizeof powers);

    for (unsigned first = 0; first < BCH_BITS; first += LANES, word += LANES / 8) {
        rasura_yield();
        fill(&work.value, work.coefficient[0]);
        for (unsigned n = 1; n <= BCH_ERRORS; n++) {
            multiply_add(&work.value, &work.value, &work.points, work.coefficient[n]);
        }
        /* The very last lane is a^511, which is a^0 again. */
        uint32_t roots = first + LANES > BCH_BITS ? ALL_LANES >> 1 : ALL_LANES;
        for (unsigned k = 0; k < FIELD_BITS; k++) {
            roots &= ~work.value.plane[k];
        }
        store_le32(word, load_le32(word) ^ roots);
        flipped += count_ones(roots);

        fill(&work.value, A_TO_THE_32);
        multiply_add(&work.points, &work.points, &work.value, 0);
    }
    rasura_wipe(&work, sizeof work);
    return flipped;
}

int rasura_bch_correct(uint8_t word[BCH_WORD_BYTES], const uint8_t syndromes[BCH_SYNDROME_BYTES])
{
    struct {
        lanes values;
        lanes locator;
    } work;
    rasura_yield();
    evaluate_word(&work.values, word);
    const uint32_t errors = find_locator(&work.locator, &work.values, syndromes);
    const uint32_t flipped = flip_roots(word, &work.locator);
    rasura_wipe(&work, sizeof work);
    return flipped == errors;
}
