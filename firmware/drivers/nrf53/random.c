/* The application core's only random source is CryptoCell's, which is always secure. The order of
 * the steps is that of the Product Specification, CRYPTOCELL, "RNG engine". */
#include "random.h"

#include "rasura/bytes.h"
#include "registers.h"

#ifdef RASURA_SECURE_WORLD

enum {
    BLOCK_BYTES = 24,
    OSCILLATORS = 4,
    HAS_BLOCK = 1,
    FAILED_A_TEST = 7 << 1, /* of autocorrelation, of repeats, or of a stuck bit */
    RESET_TURNS = 100,
    TURNS_A_YIELD = 1024,
    LONGEST_SAMPLE_CYCLES = 0xffff,
    /* The corrector keeps a bit of every four. This is eight times as many, at a cycle a turn. */
    MOST_SAMPLES = 8 * 4 * 8 * BLOCK_BYTES
};

/* Returns whether the engine holds a block that passed its tests. */
static int collect(uint32_t oscillator)
{
    const uint32_t cycles = (&FICR_TRNG90B_ROSC1)[oscillator];
    if (cycles - 1 >= LONGEST_SAMPLE_CYCLES) { /* the factory gave no rate for this one */
        return 0;
    }
    CC_RNG_RNG_CLK = 1;
    CC_RNG_RNG_SW_RESET = 1; /* which stops the clock, a few cycles later */
    unsigned resetting = RESET_TURNS;
    do {
        CC_RNG_RNG_CLK = 1;
        CC_RNG_SAMPLE_CNT = cycles;
    } while (CC_RNG_SAMPLE_CNT != cycles && --resetting);
    if (!resetting) {
        return 0;
    }
    CC_RNG_TRNG_CONFIG = oscillator;
    CC_RNG_NOISE_SOURCE = 1;
    uint32_t found = 0;
    for (uint32_t turn = 0; !found && turn < cycles * MOST_SAMPLES; turn++) {
        if (turn % TURNS_A_YIELD == TURNS_A_YIELD - 1) { /* a block takes milliseconds */
            rasura_yield();
        }
        found = CC_RNG_RNG_ISR & (HAS_BLOCK | FAILED_A_TEST);
    }
    CC_RNG_NOISE_SOURCE = 0;
    return found == HAS_BLOCK;
}

/* An oscillator that fails gives way to the next, as Nordic prescribes. */
rasura_status cryptocell_random(void *context, uint8_t *out, size_t length)
{
    (void)context;
    CRYPTOCELL_ENABLE = 1;
    for (uint32_t oscillator = 0; length && oscillator < OSCILLATORS;) {
        if (!collect(oscillator)) {
            oscillator++;
            continue;
        }
        uint32_t word = 0;
        for (unsigned at = 0; at < BLOCK_BYTES && length; at++, length--) {
            word = at % 4 ? word >> 8 : CC_RNG_EHR_DATA(at / 4);
            *out++ = (uint8_t)word;
        }
    }
    CC_RNG_RNG_SW_RESET = 1;
    CRYPTOCELL_ENABLE = 0;
    return length ? RASURA_ERROR_HARDWARE : RASURA_OK;
}

#else

// NOLINTNEXTLINE(readability-non-const-parameter): the port fixes the signature
rasura_status cryptocell_random(void *context, uint8_t *out, size_t length)
{
    (void)context, (void)out, (void)length;
    return RASURA_ERROR_UNSUPPORTED;
}

#endif
