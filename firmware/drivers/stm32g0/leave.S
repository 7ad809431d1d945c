/* Sets the latch. It hides the ROM too, so the last instructions run from RAM, as in wolfBoot's
 * hal/stm32g0.c. Only a system reset clears it (ST's stm32g0xx_hal_flash_ex.c). */
#include "board.h"
#include "registers.h"

#define LATCH_BYTES 32
#define IN_RAM (BOARD_STACK_TOP - LATCH_BYTES)

    .syntax unified
    .thumb
    .section .text.board_leave, "ax"

/* `board_lock` has opened FLASH_CR. */
    .global board_leave
    .thumb_func
board_leave:
    adr r0, latch
    ldr r1, =IN_RAM
    movs r2, #LATCH_BYTES
1:  subs r2, #4
    ldr r3, [r0, r2]
    str r3, [r1, r2]
    bne 1b
    adds r1, #1
    mov ip, r1
    ldr r0, =BOARD_SLOT_ADDRESS
    ldr r1, =FLASH_CR
    ldr r2, =FLASH_CR_SEC_PROT
    ldr r3, =SCB_VTOR
    dsb
    isb
    bx ip
    .pool

/* No handler of the application's can run until the latch reads back as set. */
    .balign 4
latch:
    str r2, [r1]
    mov ip, r3
    ldr r3, [r1]
    tst r3, r2
    mov r3, ip
    beq latch
    str r0, [r3]
    lsls r2, #3                 /* FLASH_CR_LOCK */
    str r2, [r1]
    dsb
    bx lr
    .org latch + LATCH_BYTES
