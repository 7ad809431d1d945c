/* BLAKE2s's compression function for Cortex-M3 and up: 4 KB of straight code.
 *
 * The state is four rows a, b, c, d of four words. A mix needs one word of each row and a scratch
 * register. Rows a, b and d, and one word of row c, fill the other thirteen registers; the rest of
 * row c waits on the stack, above the block. The mixes are ordered so that each half round starts
 * on the word of c that the last one ended on, which saves a store and a load.
 *
 * Rotations cost nothing: b and d are kept unrotated, and every instruction that reads them
 * rotates its operand. As they come out of an exclusive or, d always lags by the last distance,
 * and so does b. */
#include "crypto/kernels.h"

#ifdef RASURA_BLAKE2S_THUMB2
    .syntax unified
    .thumb

#define C r12
#define SCRATCH lr
#define ROW_C 64
#define FRAME 80

/* Brings word `wanted` of row c into its register. */
.macro fetch wanted
    .if \wanted != held
    str     C, [sp, #ROW_C + 4 * held]
    ldr     C, [sp, #ROW_C + 4 * \wanted]
    .set held, \wanted
    .endif
.endm

/* `lsl #0` stands for a rotation by nothing, which has no encoding of its own. */
.macro turned operation, out, plain, lagging, lag
    .if \lag
    \operation \out, \plain, \lagging, ror #\lag
    .else
    \operation \out, \plain, \lagging, lsl #0
    .endif
.endm

/* Half of a mix. b and d lag by `b_lag` and `d_lag` before it; d lags by `d_next` after it. */
.macro half a, b, d, word, b_lag, d_lag, d_next
    ldr     SCRATCH, [sp, #4 * \word]
    add     \a, SCRATCH
    turned  add, \a, \a, \b, \b_lag
    turned  eor, \d, \a, \d, \d_lag
    add     C, C, \d, ror #\d_next
    turned  eor, \b, C, \b, \b_lag
.endm

.macro mix a, b, c, d, x, y
    fetch   \c
    half    \a, \b, \d, \x, 7*mixed, 8*mixed, 16
    half    \a, \b, \d, \y, 12, 16, 8
.endm

.macro round m0, m1, m2, m3, m4, m5, m6, m7, m8, m9, m10, m11, m12, m13, m14, m15
    mix     r0, r4, 0, r8, \m0, \m1
    mix     r1, r5, 1, r9, \m2, \m3
    mix     r2, r6, 2, r10, \m4, \m5
    mix     r3, r7, 3, r11, \m6, \m7
    .set mixed, 1
    mix     r1, r6, 3, r8, \m10, \m11
    mix     r0, r5, 2, r11, \m8, \m9
    mix     r3, r4, 1, r10, \m14, \m15
    mix     r2, r7, 0, r9, \m12, \m13
.endm

/* void rasura_blake2s_compress(rasura_blake2s_state *state, const uint8_t block[64]) */
    .section .text.rasura_blake2s_compress, "ax", %progbits
    .global rasura_blake2s_compress
    .type rasura_blake2s_compress, %function
    .thumb_func
rasura_blake2s_compress:
    push    {r0, r4-r11, lr}
    ldr     lr, =rasura_sha256_initial
    ldm     lr!, {r2-r5}
    push    {r2-r5}
    mov     C, r2
    .set held, 0
    .set mixed, 0 /* nothing lags before the first mixes */

    lsls    r2, r1, #30
    beq     1f
    /* Only ldr takes an unaligned address. */
    .irp offset, 32, 0
    ldr     r2, [r1, #\offset]
    ldr     r3, [r1, #\offset + 4]
    ldr     r4, [r1, #\offset + 8]
    ldr     r5, [r1, #\offset + 12]
    ldr     r6, [r1, #\offset + 16]
    ldr     r7, [r1, #\offset + 20]
    ldr     r8, [r1, #\offset + 24]
    ldr     r9, [r1, #\offset + 28]
    push    {r2-r9}
    .endr
    b       2f
    .ltorg
1:  add     r10, r1, #32
    .irp source, r10, r1
    ldm     \source, {r2-r9}
    push    {r2-r9}
    .endr
2:
    /* Row d, then a and b. */
    ldm     lr, {r8-r11}
    add     r1, r0, #32
    ldm     r1, {r1-r3}
    eor     r8, r1
    eor     r9, r2
    eor     r10, r3
    ldm     r0, {r0-r7}

    round   0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
    round   14, 10, 4, 8, 9, 15, 13, 6, 1, 12, 0, 2, 11, 7, 5, 3
    round   11, 8, 12, 0, 5, 2, 15, 13, 10, 14, 3, 6, 7, 1, 9, 4
    round   7, 9, 3, 1, 13, 12, 11, 14, 2, 6, 5, 10, 4, 0, 15, 8
    round   9, 0, 5, 7, 2, 4, 10, 15, 14, 1, 11, 12, 6, 8, 3, 13
    round   2, 12, 6, 10, 0, 11, 8, 3, 4, 13, 7, 5, 15, 14, 1, 9
    round   12, 5, 1, 15, 14, 13, 4, 10, 0, 7, 6, 3, 9, 2, 8, 11
    round   13, 11, 7, 14, 12, 1, 3, 9, 5, 0, 15, 4, 8, 6, 2, 10
    round   6, 15, 14, 9, 11, 3, 0, 8, 12, 2, 13, 7, 1, 4, 10, 5
    round   10, 2, 8, 4, 7, 6, 1, 5, 15, 11, 9, 14, 3, 12, 13, 0

    /* chain ^= (a, b) ^ (c, d) */
    eor     r0, C
    eor     r4, r4, r8, ror #1 /* these now lag by 7 */
    eor     r5, r5, r9, ror #1
    eor     r6, r6, r10, ror #1
    eor     r7, r7, r11, ror #1
    add     lr, sp, #ROW_C + 4
    ldm     lr, {r8-r10, lr} /* the rest of row c, and the state's address above it */
    eor     r1, r8
    eor     r2, r9
    eor     r3, r10
    ldm     lr, {r8-r11}
    eor     r0, r8
    eor     r1, r9
    eor     r2, r10
    eor     r3, r11
    stm     lr!, {r0-r3}
    ldm     lr, {r8-r11}
    eor     r4, r8, r4, ror #7
    eor     r5, r9, r5, ror #7
    eor     r6, r10, r6, ror #7
    eor     r7, r11, r7, ror #7
    stm     lr, {r4-r7}

    /* The block may be a key: leave none of it on the stack. */
    .irp register, r0, r1, r2, r3, r12
    mov     \register, #0
    .endr
    mov     lr, sp
    .rept FRAME / 20
    stm     lr!, {r0-r3, r12}
    .endr
    add     sp, #FRAME + 4
    pop     {r4-r11, pc}
    .size rasura_blake2s_compress, . - rasura_blake2s_compress
#endif
