/* The ROM's only entries and its only exit, for RV32. */
#include "board.h"
#include "gate.h"
#include "picorv32.inc"

/* The top of the stack is the gate's: its state and, in a call, the caller's registers below that.
 * A paused call keeps its own registers in a frame of the same size. */
#define STATE (BOARD_STACK_TOP - 16)
#define PAUSED_STACK 0 /* 0 unless a call is paused */
#define MODE 4
#define FRAME 64
#define CALLER (STATE - FRAME)
#define CALLERS_STACK 52

/* Stores or loads what a function must keep, and its return address. */
    .macro kept_registers operation, base
    .set offset, 0
    .irp kept, s0, s1, s2, s3, s4, s5, s6, s7, s8, s9, s10, s11, ra
    \operation \kept, offset(\base)
    .set offset, offset + 4
    .endr
    .endm

    .section .gate, "ax"
    .option norelax

    .global rom_reset
rom_reset:
    call board_power_ram        /* and the guard wants four instructions before any store */
    li sp, STATE
    sw zero, PAUSED_STACK(sp)
    sw zero, MODE(sp)
    call rom_boot
    .irp kept, gp, tp, s0, s1, s2, s3, s4, s5, s6, s7, s8, s9, s10, s11, a0, sp
    li \kept, 0                 /* a reset in mid-call clears no register */
    .endr
    .irp saved, 0, 1, 2, 3
    setq \saved, zero
    .endr
    li ra, BOARD_SLOT_ADDRESS
    j leave

    .org BOARD_ROM_EXIT - BOARD_ROM_ADDRESS
rom_exit:
    ret

/* gate.h has the contract. Interrupts stay masked on return, since one taken before the exit would
 * be taken inside the ROM. */
    .org BOARD_ROM_ENTRY - BOARD_ROM_ADDRESS
    .global rom_entry
rom_entry:
    li t0, -1
    maskirq zero, t0
    li t0, CALLER               /* the caller's stack could point at anything */
    li t2, ROM_CALL_RESUME
    kept_registers sw, t0
    sw sp, CALLERS_STACK(t0)
    lw t1, FRAME + PAUSED_STACK(t0)
    bnez t1, while_paused
    beq a3, t2, nothing_to_resume
    sw a3, FRAME + MODE(t0)
    mv sp, t0
    call rom_call
1:  li t0, CALLER
    kept_registers lw, t0
    lw sp, CALLERS_STACK(t0)
    j leave

nothing_to_resume:
    li a0, -ROM_ERROR_STATE
    j 1b

while_paused:
    li a0, -ROM_ERROR_BUSY
    bne a3, t2, leave_paused
    sw zero, FRAME + PAUSED_STACK(t0)
    kept_registers lw, t1
    addi sp, t1, FRAME
    .weak board_power_ram       /* for drivers that have none */
board_power_ram:
2:  ret                         /* from rom_pause */

    .global rom_pause
rom_pause:
#if ROM_MAY_PAUSE
    li t0, CALLER
    lw t1, FRAME + MODE(t0)
    li t2, ROM_CALL_PAUSABLE
    bne t1, t2, 2b
    addi sp, sp, -FRAME
    kept_registers sw, sp
    sw sp, FRAME + PAUSED_STACK(t0)
    li a0, ROM_CALL_PAUSED
#else
    ret
#endif

/* The work stays on the ROM's stack, which is private, and no register shows it. */
leave_paused:
    kept_registers lw, t0
    lw sp, CALLERS_STACK(t0)
    j leave_stack_as_it_is

/* Continues at ra. With s0 to s11 seen to, and since the C code never touches gp or tp,
 * this overwrites the other registers but a0, and the whole of the ROM's stack. */
leave:
    li t0, BOARD_STACK_BOTTOM
    li t1, BOARD_STACK_TOP
1:  .irp offset, 0, 4, 8, 12, 16, 20, 24, 28
    sw zero, \offset(t0)
    .endr
    addi t0, t0, 32
    bne t0, t1, 1b
leave_stack_as_it_is:
    .irp used, t0, t1, t2, t3, t4, t5, t6, a1, a2, a3, a4, a5, a6, a7
    li \used, 0
    .endr
    j rom_exit
