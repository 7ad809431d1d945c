/* The ROM's only entries and its only exit. Thumb-1, so that it serves every Cortex-M. */
#include "board.h"
#include "gate.h"

#define VTOR 0xe000ed08
#define AIRCR 0xe000ed0c
#define REQUEST_RESET 0x05fa0004

/* The top of the stack is the gate's: two words of state and, in a call, the caller's r4 to r11,
 * stack pointer and return address below them. */
#define MODE (BOARD_STACK_TOP - 4)
#define PAUSED_STACK (BOARD_STACK_TOP - 8) /* 0 unless a call is paused */
#define STATE PAUSED_STACK
#define CALLER (STATE - 40)

    .syntax unified
    .thumb
    .section .gate, "ax"

    .word BOARD_STACK_TOP
    .word rom_reset
#if BOARD_FORWARD_EXCEPTIONS
    .rept 14 + 32
    .word forward
    .endr
#else
    .word board_nmi
    .rept 13
    .word unexpected
    .endr
#endif

    .org BOARD_ROM_EXIT - BOARD_ROM_ADDRESS
    .thumb_func
rom_exit:
    bx lr

#if BOARD_HAS_CALLABLE_ROM
/* gate.h has the contract. Interrupts stay masked on return, since one taken before the exit would
 * be taken inside the ROM. */
    .org BOARD_ROM_ENTRY - BOARD_ROM_ADDRESS
    .global rom_entry
    .thumb_func
rom_entry:
    cpsid i
    mov ip, r3
    ldr r3, =CALLER             /* the caller's stack could point at anything */
    stmia r3!, {r4-r7}
    mov r4, r8
    mov r5, r9
    mov r6, r10
    mov r7, r11
    stmia r3!, {r4-r7}
    mov r4, sp
    mov r5, lr
    stmia r3!, {r4, r5}
    ldr r4, [r3, #PAUSED_STACK - STATE]
    ldr r5, =ROM_CALL_RESUME
    cmp r4, #0
    bne while_paused
    cmp r5, ip
    beq nothing_to_resume
    mov r4, ip
    str r4, [r3, #MODE - STATE]
    subs r3, #STATE - CALLER
    mov sp, r3
    bl rom_call
1:  bl restore_caller
    b leave

nothing_to_resume:
    movs r0, #ROM_ERROR_STATE
    negs r0, r0
    b 1b

while_paused:
    movs r0, #ROM_ERROR_BUSY
    cmp r5, ip
    bne leave_paused
    movs r0, #0
    str r0, [r3, #PAUSED_STACK - STATE]
    mov sp, r4
    pop {r4-r7}
    mov r8, r4
    mov r9, r5
    mov r10, r6
    mov r11, r7
    pop {r4-r7, pc}             /* from rom_pause */

/* Returns -r0. The work stays on the ROM's stack, which is private, and no register shows it. */
leave_paused:
    bl restore_caller
    mov sp, r2
    mov lr, r3
    mov ip, r2
    negs r0, r0
    subs r1, r1, r1
    b rom_exit

/* Puts back r4 to r11, and gives the caller's stack pointer in r2 and return address in r3. */
    .thumb_func
restore_caller:
    ldr r1, =CALLER + 16
    ldmia r1!, {r4-r7}
    mov r8, r4
    mov r9, r5
    mov r10, r6
    mov r11, r7
    ldmia r1!, {r2, r3}
    subs r1, #STATE - CALLER
    ldmia r1!, {r4-r7}
    bx lr
#endif

    .global rom_pause
    .thumb_func
rom_pause:
#if ROM_MAY_PAUSE
    ldr r0, =STATE
    ldr r1, [r0, #MODE - STATE]
    ldr r2, =ROM_CALL_PAUSABLE
    cmp r1, r2
    bne 1f
    push {r4-r7, lr}
    mov r4, r8
    mov r5, r9
    mov r6, r10
    mov r7, r11
    push {r4-r7}
    mov r1, sp
    str r1, [r0, #PAUSED_STACK - STATE]
    movs r0, #-ROM_CALL_PAUSED
    b leave_paused
#endif
    .weak board_power_ram       /* for drivers that have none */
    .thumb_func
board_power_ram:
1:  bx lr

    .global rom_reset
    .thumb_func
rom_reset:
    bl board_power_ram
    ldr r0, =BOARD_STACK_TOP
    mov sp, r0
    movs r0, #0
    movs r1, #0
    push {r0, r1}               /* no call is paused, and the boot never is */
    bl rom_boot
    movs r0, #0                 /* a reset in mid-call need not have cleared these */
    .irp kept, r4, r5, r6, r7, r8, r9, r10, r11
    mov \kept, r0
    .endr
    ldr r0, =BOARD_SLOT_ADDRESS
#if !BOARD_FORWARD_EXCEPTIONS && BOARD_HAS_CALLABLE_ROM
    ldr r1, =VTOR
    str r0, [r1]
#endif
    ldr r2, [r0]
    ldr r3, [r0, #4]

/* Continues at r3 with the stack pointer r2. With r4 to r11 seen to, this overwrites the other
 * registers but r0, the flags and the whole of the ROM's stack, up to any hand-over block. */
leave:
    mov ip, r2
    mov lr, r3
    ldr r1, =BOARD_STACK_BOTTOM + ROM_HANDOVER_BYTES
    ldr r2, =BOARD_STACK_TOP
    movs r3, #0
1:  .rept 8
    stmia r1!, {r3}
    .endr
    cmp r1, r2
    bne 1b
    mov sp, ip
#if !BOARD_HAS_CALLABLE_ROM
    ldr r1, =board_leave
    bx r1

    .weak board_leave
    .thumb_func
board_leave:
#if !BOARD_FORWARD_EXCEPTIONS
    ldr r1, =VTOR
    str r0, [r1]
#endif
#endif
    b rom_exit

#if BOARD_FORWARD_EXCEPTIONS
/* Without a VTOR every exception comes here, and goes on through the slot's own table unless it
 * struck the ROM. The CPU has stacked r0 and r1. */
    .thumb_func
forward:
    mov r0, sp
    ldr r1, =BOARD_STACK_BOTTOM
    subs r0, r1
    ldr r1, =BOARD_STACK_TOP - BOARD_STACK_BOTTOM
    cmp r0, r1
    blo unexpected
    mrs r0, ipsr
    lsls r0, #2
    ldr r1, =BOARD_SLOT_ADDRESS
    ldr r0, [r1, r0]
    bx r0
#endif

    .weak board_nmi
    .thumb_func
board_nmi:
    .thumb_func
unexpected:
    ldr r0, =AIRCR
    ldr r1, =REQUEST_RESET
    str r1, [r0]
1:  b 1b

    .pool
