/* The ROM has no variables: what it does not keep on its stack, it keeps in flash. */
ENTRY(rom_reset)

SECTIONS
{
    .text : { KEEP(*(.gate)) *(.text .text.*) *(.rodata .rodata.*) } > rom
    /* Empty, unless the chip can make only the end of a region callable. */
    .entry ORIGIN(rom) + LENGTH(rom) - 32 : { KEEP(*(.entry)) } > rom
    .variables (NOLOAD) : { *(.data .data.* .bss .bss.* COMMON) } > ram
    /DISCARD/ : { *(.ARM.exidx*) }
}

ASSERT(SIZEOF(.variables) == 0, "the ROM must not have variables")
