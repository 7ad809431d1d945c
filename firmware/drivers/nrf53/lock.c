/* Divides the chip between the worlds by its SPU, which is the CPU's attribution unit and every bus
 * filter at once. Each setting is locked until the next reset. The sections named here are those of
 * the SPU's chapter in the Product Specification. */
#include "drivers.h"

#include "board.h"
#include "registers.h"

#ifdef RASURA_SECURE_WORLD

#define FLASH_REGION_BYTES 0x4000
#define RAM_REGION_BYTES 0x2000
#define EDGES(name) (BOARD_##name##_ADDRESS | BOARD_##name##_LENGTH)

#if (EDGES(ROM) | EDGES(SLOT) | EDGES(STAGING) | EDGES(DATA) | EDGES(KEPT)) % FLASH_REGION_BYTES
#error "the SPU divides flash in 16 KiB: align rom, slot, staging, data and kept in board.toml"
#endif
#if EDGES(RAM) % RAM_REGION_BYTES
#error "the SPU divides RAM in 8 KiB: align ram in board.toml"
#endif
#if BOARD_STACK_TOP % RAM_REGION_BYTES == 0
#error "the UART needs the byte above rom_stack: end it within its 8 KiB"
#endif
#if BOARD_PUF_ADDRESS / RAM_REGION_BYTES <= BOARD_STACK_TOP / RAM_REGION_BYTES &&                  \
    (BOARD_PUF_ADDRESS + BOARD_PUF_LENGTH - 1) / RAM_REGION_BYTES >=                               \
        BOARD_STACK_BOTTOM / RAM_REGION_BYTES
#error "the SPU keeps puf from being written: give it 8 KiB that the ROM's stack does not share"
#endif
#if !BOARD_WITHOUT_SAU || !BOARD_ENTRY_AT_END
#error "this chip needs without_sau = 1 and entry_at_end = 1 under [settings]"
#endif

#ifndef BOARD_GIVE_REGULATORS
#define BOARD_GIVE_REGULATORS 0
#endif

enum {
    REGIONS = 64,
    FIRST_RAM = 0x20000000,
    EXECUTE = 1,
    WRITE = 2,
    READ = 4,
    LOCKED = 1 << 8,
    CALLABLE_32_BYTES = 1,
    PERIPHERALS = 256,
    EITHER_WORLD = 2, /* in a peripheral's SECUREMAPPING */
    SECURE_DMA = 1 << 5,
    LOCK_SECURE_CPU = 1 << 0 | 1 << 2 | 1 << 4 /* its vectors, its MPU and the SAU */
};

#define IS_PRESENT UINT32_C(0x80000000)
#define COUNT(array) (sizeof(array) / sizeof *(array))

/* Returns those of the `kept` bits that do not read back. */
static uint32_t set(volatile uint32_t *setting, uint32_t value, uint32_t kept)
{
    *setting = value;
    return (*setting ^ value) & kept;
}

static uint32_t lock(volatile uint32_t *setting, uint32_t value)
{
    return set(setting, value | LOCKED, UINT32_MAX);
}

/* Whether all of the SPU's region lies in one of these. */
static int lies_in(const rasura_region *parts, size_t count, uintptr_t start, size_t length)
{
    for (size_t i = 0; i < count; i++) {
        const uintptr_t offset = start - (uintptr_t)parts[i].start;
        if (offset < parts[i].length && length <= parts[i].length - offset) {
            return 1;
        }
    }
    return 0;
}

/* "Flash access control". Without WRITE nothing can program or erase a region, in either world. */
static uint32_t flash_rights(uintptr_t start)
{
    static const rasura_region rom = BOARD_ROM, slot = BOARD_SLOT;
    static const rasura_region storage[] = {BOARD_STAGING, BOARD_DATA, BOARD_KEPT};
    if (lies_in(&rom, 1, start, FLASH_REGION_BYTES)) {
        return SPU_SECURE | READ | EXECUTE;
    }
    if (lies_in(&slot, 1, start, FLASH_REGION_BYTES)) {
        return READ | EXECUTE;
    }
    if (lies_in(storage, COUNT(storage), start, FLASH_REGION_BYTES)) {
        return READ | WRITE;
    }
    return SPU_SECURE | READ | WRITE;
}

/* "RAM access control". Not even the ROM writes the PUF. */
static uint32_t ram_rights(uintptr_t start)
{
    static const rasura_region banks[] = {BOARD_RAM_BANKS};
    if (lies_in(banks, COUNT(banks), start, RAM_REGION_BYTES)) {
        return READ | WRITE | (BOARD_CODE_IN_RAM ? EXECUTE : 0);
    }
    const int holds_stack =
        start <= BOARD_STACK_TOP && start + RAM_REGION_BYTES > BOARD_STACK_BOTTOM;
    return SPU_SECURE | READ | (holds_stack ? WRITE : 0);
}

/* A callable part is always the top of its region ("Non-secure callable region definition"). */
static uint32_t lock_memory(void)
{
    uint32_t wrong = lock(&SPU_FLASHNSC_REGION(0), BOARD_ROM_ENTRY / FLASH_REGION_BYTES);
    wrong |= lock(&SPU_FLASHNSC_SIZE(0), CALLABLE_32_BYTES);
    wrong |= lock(&SPU_FLASHNSC_SIZE(1), 0);
    wrong |= lock(&SPU_RAMNSC_SIZE(0), 0);
    wrong |= lock(&SPU_RAMNSC_SIZE(1), 0);
    for (uint32_t n = 0; n < REGIONS; n++) {
        wrong |= lock(&SPU_FLASHREGION_PERM(n), flash_rights(n * FLASH_REGION_BYTES));
        wrong |= lock(&SPU_RAMREGION_PERM(n), ram_rights(FIRST_RAM + n * RAM_REGION_BYTES));
    }
    return wrong;
}

/* What may be given is what TF-M gives (target_cfg.c), but for three. The VMC switches RAM off, by
 * which an application could upset the PUF's cells. The regulators hold trims of the core's supply,
 * by which it might glitch the ROM. The QSPI runs code from another chip's flash. CTRL-AP, and
 * whatever the SVD does not name, stay secure too. */
static int is_given(unsigned id)
{
    static const uint32_t wanted[] = BOARD_APPLICATION_PERIPHERALS;
    static const uint8_t needed[] = {CLOCK_ID, UART_IRQ, TIMER_IRQ, WDT_ID, NVMC_ID, GPIO_ID};
    static const uint8_t offered[][2] = {
        {0, 0},   {9, 12},  {14, 14}, {16, 17}, {20, 21}, {23, 23}, {25, 36},
        {38, 38}, {40, 40}, {42, 42}, {45, 45}, {48, 48}, {51, 52}, {54, 55},
    };
    int is_offered =
        (id == QSPI_ID && BOARD_CODE_IN_RAM) || (id == REGULATORS_ID && BOARD_GIVE_REGULATORS);
    for (size_t i = 0; i < COUNT(offered); i++) {
        is_offered |= offered[i][0] <= id && id <= offered[i][1];
    }
    int given = is_offered && (wanted[id / 32] >> id % 32 & 1);
    for (size_t i = 0; i < COUNT(needed); i++) {
        given |= needed[i] == id;
    }
    return given;
}

/* "Peripheral access control". The DMA of a non-secure peripheral is non-secure too. */
static uint32_t lock_peripherals(void)
{
    uint32_t wrong = 0;
    for (unsigned id = 0; id < PERIPHERALS; id++) {
        const uint32_t kind = SPU_PERIPHID_PERM(id);
        if (((kind & IS_PRESENT) && (kind & EITHER_WORLD)) || id == VMC_ID) {
            const uint32_t world = is_given(id) ? 0 : SPU_SECURE | SECURE_DMA;
            wrong |= set(&SPU_PERIPHID_PERM(id), world | LOCKED, SPU_SECURE | LOCKED);
        }
    }
    wrong |= set(&SPU_DPPI_PERM(0), 0, UINT32_MAX);
    return wrong | set(&SPU_DPPI_LOCK(0), 1, 1);
}

/* "Pin access control". A set bit is a secure pin, and the second port has 16. */
static uint32_t lock_pins(void)
{
    static const uint32_t wanted[] = BOARD_APPLICATION_PINS;
    const uint64_t line = UINT64_C(1) << BOARD_UART_TX_PIN | UINT64_C(1) << BOARD_UART_RX_PIN;
    uint32_t wrong = 0;
    for (unsigned port = 0; port < 2; port++) {
        const uint32_t given = wanted[port] | (uint32_t)(line >> 32 * port);
        wrong |= set(&SPU_GPIOPORT_PERM(port), ~given, port ? UINT16_MAX : UINT32_MAX);
        wrong |= set(&SPU_GPIOPORT_LOCK(port), 1, 1);
    }
    return wrong;
}

rasura_status board_lock(void)
{
    uint32_t wrong = lock_memory();
    wrong |= lock_pins();
    wrong |= lock_peripherals();
    /* The network core is a bus master that the application can start. It gets the same rights. */
    wrong |= set(&SPU_EXTDOMAIN_PERM(0), LOCKED, SPU_SECURE | LOCKED);
    wrong |= set(&SPU_CPULOCK, LOCK_SECURE_CPU, LOCK_SECURE_CPU);
    /* An application cannot. It is last, so that nothing was cached under other rights. */
    CACHE_ENABLE = 1;
    __asm__ volatile("dsb\n isb" : : : "memory");
    return wrong ? RASURA_ERROR_HARDWARE : RASURA_OK;
}

#endif
