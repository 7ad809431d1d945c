/* Turns an ECC error into a failed read.
 *
 * A word that a power cut tore may raise an NMI when it is read (RM0444, 3.3.3 and 3.3.6). There is
 * no variable to note that in, so the handler looks where it struck, and makes that copy return 0. */
#include "registers.h"

#define STACKED_PC 24
#define REQUEST_RESET 0x05fa0004

    .syntax unified
    .thumb
    .section .text.stm32g0_copy, "ax"

/* int stm32g0_copy(uint8_t *out, const uint8_t *flash, size_t length), for a length above 0.
 * If an interrupt comes at the same moment, the NMI arrives late and takes over its frame. */
    .global stm32g0_copy
    .thumb_func
stm32g0_copy:
    movs r3, r0
    orrs r3, r1
    orrs r3, r2
    lsls r3, #30
    bne bytes
words:
    subs r2, #4
    ldr r3, [r1, r2]
    str r3, [r0, r2]
    bne words
    b copied
bytes:
    subs r2, #1
    ldrb r3, [r1, r2]
    strb r3, [r0, r2]
    bne bytes
copied:
    dsb                         /* the last load's NMI has come by now */
    isb
    movs r0, #1
    bx lr
damaged:
    movs r0, #0
    bx lr

    .global board_nmi
    .thumb_func
board_nmi:
    mov r0, lr
    lsls r0, #29                /* which stack holds the frame */
    mrs r0, msp
    bpl 1f
    mrs r0, psp
1:  ldr r1, [r0, #STACKED_PC]
    ldr r2, =words
    cmp r1, r2
    blo other
    ldr r2, =damaged
    cmp r1, r2
    bhs other
    ldr r1, =FLASH_ECCR
    ldr r2, [r1]
    cmp r2, #0                  /* ECCD is the sign */
    bpl other
    str r2, [r1]                /* ones clear the flags */
    dsb
    ldr r1, =damaged
    str r1, [r0, #STACKED_PC]
    bx lr
other:
    ldr r0, =board_other_nmi
    bx r0

/* Nothing may go on with a word that is not what was written. An application can replace this. */
    .weak board_other_nmi
    .thumb_func
board_other_nmi:
    ldr r0, =SCB_AIRCR
    ldr r1, =REQUEST_RESET
    str r1, [r0]
1:  b 1b

    .pool
