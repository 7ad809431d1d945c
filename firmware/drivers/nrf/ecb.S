/* `ecb_aes128_block`, on the AES-128 unit of every nRF51 and nRF52. The unit works by DMA, which
 * reaches no RAM behind a guard, so it serves applications and not the ROM. A SoftDevice owns it:
 * call sd_ecb_block_encrypt instead.
 *
 * There is one unit, so interrupts wait for the block: 17 us at most, unless the radio intervenes.
 * An unprivileged thread cannot mask them, and must have the unit to itself. */
#include "registers.h"

#define ERROR_AFTER_END (ECB_ERROR - ECB_END)

    .syntax unified
    .thumb
    .section .text.ecb_aes128_block, "ax"
    .global ecb_aes128_block
    .thumb_func
ecb_aes128_block:               /* r1 is the block, and r2 the key */
    push {r4-r7, lr}
    mov r3, r1
    orrs r3, r2
    lsls r3, #30
    bne unaligned

    sub sp, #16                 /* the unit's job: key, block and room for the result */
    ldm r1!, {r4-r7}
    push {r4-r7}
    ldm r2!, {r4-r7}
    push {r4-r7}
    ldr r2, =ECB_END
    ldr r4, =ECB_DATAPTR
    ldr r5, =ECB_START
    movs r6, #1
    mov r7, sp
    mrs r0, primask
    cpsid i
    str r7, [r4]
    str r3, [r2]                /* r3 is 0, from the test of alignment */
    str r3, [r2, #ERROR_AFTER_END]
    str r6, [r5]
    subs r1, #16
    add r5, sp, #32
    b 2f

1:  ldr r4, [r2, #ERROR_AFTER_END]
    cmp r4, #0
    beq 2f
    str r3, [r2, #ERROR_AFTER_END] /* the radio's own encryption shares the unit, and aborted this */
    ldr r4, =ECB_START
    str r6, [r4]
2:  ldr r4, [r2]
    cmp r4, #0
    beq 1b

    msr primask, r0
    ldm r5!, {r0, r2-r4}
    stm r1!, {r0, r2-r4}
    stm r7!, {r0, r2-r4}        /* over the key */
    add sp, #48
    pop {r4-r7, pc}

unaligned:                      /* goes round again, with copies */
    sub sp, #36
    mov r4, r1
    mov r5, sp
    add r6, sp, #16
    movs r3, #16
1:  subs r3, #1
    ldrb r0, [r4, r3]
    strb r0, [r5, r3]
    ldrb r0, [r2, r3]
    strb r0, [r6, r3]
    bne 1b
    mov r1, r5
    mov r2, r6
    bl ecb_aes128_block
    movs r3, #16
2:  subs r3, #1
    ldrb r0, [r5, r3]
    strb r0, [r4, r3]
    strb r0, [r6, r3]           /* over the key */
    bne 2b
    add sp, #36
    pop {r4-r7, pc}

    .pool
