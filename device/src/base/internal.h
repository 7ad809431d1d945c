/* Small helpers that every part of the library shares. */
#ifndef RASURA_BASE_INTERNAL_H
#define RASURA_BASE_INTERNAL_H

#include "rasura/bytes.h"

/* NOINLINE keeps a function's locals off its caller's stack frame. INLINE holds even at -Os. */
#ifdef __GNUC__
#define RASURA_NOINLINE __attribute__((noinline))
#define RASURA_INLINE static inline __attribute__((always_inline))
#else
#define RASURA_NOINLINE
#define RASURA_INLINE static inline
#endif

/* Most programs are short of stack: what is SHARED adds no frame, and no STEP adds its locals to
 * its caller's. A default ROM is short of flash instead, and leaves both to the compiler. */
#ifdef RASURA_BOUND
#define RASURA_SHARED static
#define RASURA_STEP static
#else
#define RASURA_SHARED RASURA_INLINE
#define RASURA_STEP RASURA_NOINLINE static
#endif

/* The most blocks of SHA-256 between two calls of rasura_yield: about 30,000 instructions. */
enum {
#if defined(__thumb2__) || defined(RASURA_HOST)
    BLOCKS_A_YIELD = 16
#else
    BLOCKS_A_YIELD = 8
#endif
};

/* Where a word may lie at any address, long strings go four bytes at a time. */
#if defined(__ARM_FEATURE_UNALIGNED) && defined(__GNUC__)
#define BY_WORDS 1
typedef uint32_t __attribute__((may_alias, aligned(1))) loose_word;
#else
#define BY_WORDS 0
typedef uint32_t loose_word;
#endif

/* Returns from the calling function if `call` fails. Not for use while a secret is unwiped. */
#define RASURA_TRY(call)                                                                           \
    do {                                                                                           \
        rasura_status tried = (call);                                                              \
        if (tried != RASURA_OK) {                                                                  \
            return tried;                                                                          \
        }                                                                                          \
    } while (0)

/* For a call whose failure leaves its output in a safe state. GCC takes no cast to void. */
#define RASURA_IGNORE(call) ((void)!(call))

static inline uint32_t load_le32(const uint8_t in[4])
{
    return (uint32_t)in[0] | (uint32_t)in[1] << 8 | (uint32_t)in[2] << 16 | (uint32_t)in[3] << 24;
}

static inline uint32_t load_be32(const uint8_t in[4])
{
    return (uint32_t)in[0] << 24 | (uint32_t)in[1] << 16 | (uint32_t)in[2] << 8 | (uint32_t)in[3];
}

static inline void store_le32(uint8_t out[4], uint32_t value)
{
#if BY_WORDS && defined(__ARMEL__)
    *(loose_word *)(void *)out = value;
#else
    out[0] = (uint8_t)value;
    out[1] = (uint8_t)(value >> 8);
    out[2] = (uint8_t)(value >> 16);
    out[3] = (uint8_t)(value >> 24);
#endif
}

static inline void store_be32(uint8_t out[4], uint32_t value)
{
#if BY_WORDS && defined(__ARMEL__)
    *(loose_word *)(void *)out = __builtin_bswap32(value);
#else
    out[0] = (uint8_t)(value >> 24);
    out[1] = (uint8_t)(value >> 16);
    out[2] = (uint8_t)(value >> 8);
    out[3] = (uint8_t)value;
#endif
}

static inline void copy_le32(uint8_t out[4], const uint8_t in[4])
{
    store_le32(out, load_le32(in));
}

static inline size_t smaller(size_t a, size_t b)
{
    return a < b ? a : b;
}

#endif
