/* The border between the worlds. Whatever nothing here hands over is secure. */
#include "secure.h"

#include "board.h"
#include "drivers.h"

#define WORD(address) (*(volatile uint32_t *)(address))
#define NVIC_ITNS ((volatile uint32_t *)0xe000e380)
#define SHCSR WORD(0xe000ed24)
#define CPACR WORD(0xe000ed88)
#define NSACR WORD(0xe000ed8c)
#define SAU_CTRL WORD(0xe000edd0)
#define SAU_RNR WORD(0xe000edd8)
#define SAU_RBAR WORD(0xe000eddc)
#define SAU_RLAR WORD(0xe000ede0)
#define MPU_CTRL_NS WORD(0xe002ed94)
#define MPU_RNR_NS WORD(0xe002ed98)
#define MPU_RBAR_NS WORD(0xe002ed9c)
#define MPU_RLAR_NS WORD(0xe002eda0)
#define MPU_MAIR0_NS WORD(0xe002edc0)

enum {
    GRANULE = 32,
    ENABLE = 1,
    SAU_REGIONS = 8,
    SAU_CALLABLE = 2,
    MPU_ALSO_IN_FAULTS = 2,
    MPU_CODE = 3 << 1,       /* read-only, at any privilege */
    MPU_DATA = 1 << 1 | 1,   /* writable at any privilege, and never executed */
    MPU_DEVICE = 1 << 1,     /* the second of these attributes: */
    MPU_ATTRIBUTES = 0x04aa, /* write-through memory, and device memory */
    SECURE_FAULT_ENABLE = 1 << 19,
    FPU_FOR_NON_SECURE = 3 << 10,
    FPU_ENABLE = 0xf << 20,
    SAU_LEAVES_IT_TO_THE_CHIP = 2, /* ALLNS */
    WRITABLE = 1 << 19,            /* in the result of TTA, as are: */
    SECURE = 1 << 22,
    ALL_BUT_THE_CHIPS_REGION = (1 << 23) - 1,
    PERIPHERALS = 0x40000000
};

#if BOARD_WITHOUT_SAU /* the chip's own unit divides memory, and `board_lock` sets it */

#define SAU_SETTING SAU_LEAVES_IT_TO_THE_CHIP

static void hand_over_memory(void)
{
}

#else

#define SAU_SETTING ENABLE

static const rasura_region applications[] = {
    BOARD_SLOT,
    BOARD_STAGING,
    BOARD_DATA,
    BOARD_KEPT,
    {(uint8_t *)PERIPHERALS, 0x10000000}, /* the chip guards each one itself */
    BOARD_RAM_BANKS,
};

#define REGIONS (sizeof applications / sizeof *applications)
typedef char the_sau_has_too_few_regions_for_these_ram_banks[REGIONS < SAU_REGIONS ? 1 : -1];

static void hand_over_memory(void)
{
    for (uint32_t number = 0; number < REGIONS; number++) {
        uint32_t first = (uintptr_t)applications[number].start;
        uint32_t last = first + applications[number].length - GRANULE;
        if (!applications[number].length) {
            continue;
        }
        SAU_RNR = number;
        SAU_RBAR = first;
        SAU_RLAR = last | ENABLE;
        if (!BOARD_CODE_IN_RAM) {
            MPU_RNR_NS = number;
            MPU_RBAR_NS = first | (first == BOARD_SLOT_ADDRESS ? MPU_CODE : MPU_DATA);
            MPU_RLAR_NS = last | (first == PERIPHERALS ? MPU_DEVICE : 0) | ENABLE;
        }
    }
    SAU_RNR = REGIONS;
    SAU_RBAR = BOARD_ROM_ENTRY;
    SAU_RLAR = BOARD_ROM_ENTRY | SAU_CALLABLE | ENABLE;

    /* The SAU knows no permissions. Only the non-secure MPU can keep RAM from being executed, and
     * the chip must then lock it. */
    if (!BOARD_CODE_IN_RAM) {
        MPU_MAIR0_NS = MPU_ATTRIBUTES;
        MPU_CTRL_NS = MPU_ALSO_IN_FAULTS | ENABLE;
    }
}

#endif

void secure_partition(void)
{
    static const uint32_t interrupts[] = BOARD_APPLICATION_INTERRUPTS; /* the ROM uses none */
    for (size_t i = 0; i < sizeof interrupts / sizeof *interrupts; i++) {
        NVIC_ITNS[i] = interrupts[i];
    }
    /* The ROM has no floating-point code. But an interrupt can catch a caller just inside the gate,
     * and saving its registers needs the unit on in this world too. */
    NSACR = FPU_FOR_NON_SECURE;
    CPACR = FPU_ENABLE;
    hand_over_memory();
    board_partition();
    SHCSR |= SECURE_FAULT_ENABLE;
    SAU_CTRL = SAU_SETTING;
    __asm__ volatile("dsb\n isb" : : : "memory");
}

/* Returns the regions that an address lies in, and what the non-secure caller may do there.
 * A chip's own regions are left out, since one bank of RAM may be many of them. */
static uint32_t callers_view(uintptr_t address)
{
    uint32_t view;
    __asm__ volatile("tta %0, %1" : "=r"(view) : "r"(address));
    return view & ALL_BUT_THE_CHIPS_REGION;
}

static int is_in_a_bank(uintptr_t start, size_t length)
{
    static const rasura_region banks[] = {BOARD_RAM_BANKS};
    for (size_t i = 0; i < sizeof banks / sizeof *banks; i++) {
        uintptr_t offset = start - (uintptr_t)banks[i].start;
        if (offset < banks[i].length && length <= banks[i].length - offset) {
            return 1;
        }
    }
    return 0;
}

int secure_is_callers(uintptr_t start, size_t length)
{
    if (length == 0 || !is_in_a_bank(start, length)) {
        return 0;
    }
    /* Unprivileged code must not reach through the ROM what its own MPU denies it. */
    uint32_t first = callers_view(start);
    return (first & (WRITABLE | SECURE)) == WRITABLE && first == callers_view(start + length - 1);
}
