/* The secure world's only entries and its only exit, for Armv8-M Mainline with TrustZone. The ROM
 * has no floating-point code, so it leaves nothing in those registers. */
#include "board.h"
#include "gate.h"

#define AIRCR 0xe000ed0c
#define SFSR 0xe000ede4
#define CFSR_NS 0xe002ed28
#define VTOR_NS 0xe002ed08
#define REQUEST_RESET 0x05fa0004
#define FRAME_ON_PROCESS_STACK 2 /* in CONTROL */
#define FROM_THREAD_MODE 8       /* in EXC_RETURN */
#define SFAR_IS_VALID 0x40
/* Neither a return address nor an exception frame, so a forged return to an empty stack faults. */
#define STACK_SEAL 0xfef5eda5

/* The top of the stack is the gate's: the call's mode, and the caller's r4 to r11 and lr. Below
 * them, a seal is on top whenever the ROM is not running: at IDLE, or lower if a call is paused. */
#define MODE (BOARD_STACK_TOP - 4)
#define CALLER (BOARD_STACK_TOP - 40)
#define IDLE (CALLER - 8)

    .syntax unified
    .thumb
    .section .gate, "ax"

    .word BOARD_STACK_TOP
    .word rom_reset
    .rept 14
    .word fault
    .endr

/* Every fault resets the chip. First, for a debugger that stops at `report`: r0 is SFSR, r1 the
 * non-secure exception frame, r2 the address that was touched, or 0 if that is not known, and r3
 * the non-secure CFSR. */
    .thumb_func
fault:
    ldr r3, =SFSR
    ldm r3, {r0, r2}
    tst r0, #SFAR_IS_VALID
    it eq
    moveq r2, #0
    mrs r1, msp_ns
    mrs r3, control_ns
    tst lr, #FROM_THREAD_MODE
    it ne
    tstne r3, #FRAME_ON_PROCESS_STACK
    beq 1f
    mrs r1, psp_ns
1:  ldr r3, =CFSR_NS
    ldr r3, [r3]
    b report

    .org 0xe0
report:
    ldr r0, =AIRCR
    ldr r1, =REQUEST_RESET
    str r1, [r0]
1:  b 1b

    .org BOARD_ROM_EXIT - BOARD_ROM_ADDRESS
rom_exit:
    bxns lr

/* gate.h has the contract. Only these 32 bytes are non-secure callable. */
#if BOARD_ENTRY_AT_END
    .section .entry, "ax"
#else
    .org BOARD_ROM_ENTRY - BOARD_ROM_ADDRESS
#endif
    .global rom_entry
    .thumb_func
rom_entry:
    sg
    b.w serve
#if BOARD_ENTRY_AT_END
    .section .gate, "ax"
#else
    .org BOARD_ROM_ENTRY - BOARD_ROM_ADDRESS + 32
#endif

    .thumb_func
serve:
    cpsid i
    ldr ip, =CALLER
    stm ip, {r4-r11, lr}
    ldr r4, [sp]
    ldr r5, =STACK_SEAL
    cmp r4, r5
    bne busy                    /* an interrupt caught another caller in the doorway */
    ldr r4, =IDLE
    ldr r5, =ROM_CALL_RESUME
    cmp sp, r4
    bne while_paused
    cmp r3, r5
    beq nothing_to_resume
    str r3, [ip, #MODE - CALLER]
    bl secure_call
    b wipe_and_leave

nothing_to_resume:
    mov r0, #-ROM_ERROR_STATE
    b leave

while_paused:
    cmp r3, r5
    bne busy
    pop {r3-r11, pc}            /* from rom_pause */

busy:
    mov r0, #-ROM_ERROR_BUSY
    b leave

    .global rom_pause
    .thumb_func
rom_pause:
    ldr r0, =MODE
    ldr r0, [r0]
    ldr r1, =ROM_CALL_PAUSABLE
    cmp r0, r1
    it ne
    bxne lr
    ldr r3, =STACK_SEAL
    push {r3-r11, lr}
    mov r0, #ROM_CALL_PAUSED
    b leave

    .global rom_reset
    .thumb_func
rom_reset:
    ldr r0, =BOARD_STACK_BOTTOM
    msr msplim, r0
    movs r0, #0                 /* the boot never pauses, and the slot starts with clear registers */
    .rept (BOARD_STACK_TOP - CALLER) / 4
    push {r0}
    .endr
    ldr r0, =STACK_SEAL
    mov r1, r0
    push {r0, r1}
    mov r0, sp
    msr psp, r0
    bl secure_partition
    bl rom_boot
    ldr r0, =BOARD_SLOT_ADDRESS
    ldr r1, =VTOR_NS
    str r0, [r1]
    ldm r0, {r2, r3}
    msr msp_ns, r2
    bic r3, r3, #1              /* an even address is what makes BXNS change worlds */
    ldr r1, =CALLER
    str r3, [r1, #32]
    movs r0, #0

wipe_and_leave:
    ldr r1, =BOARD_STACK_BOTTOM
    mov r2, sp
    movs r3, #0
1:  strd r3, r3, [r1], #8
    cmp r1, r2
    blo 1b

/* Returns r0 to the caller, with its own r4 to r11, and the other registers and the flags clear. */
leave:
    ldr ip, =CALLER
    ldm ip, {r4-r11, lr}
    movs r1, #0
    mov r2, r1
    mov r3, r1
    mov ip, r1
#ifdef __ARM_FEATURE_DSP
    msr apsr_nzcvqg, r1
#else
    msr apsr_nzcvq, r1
#endif
    cpsie i
    b rom_exit

    .pool
