/* The port for Arm's MPS2 board with the AN505 image, as QEMU models it. The board has neither
 * flash nor a random source: RAM stands in for one, and a UART that the host feeds for the other.
 */
#include "drivers.h"

#include "board.h"
#include "rasura/bytes.h"

typedef struct uart {
    uint32_t data, state, control, interrupts, divider;
} uart;

typedef struct timer {
    uint32_t control, value, reload;
} timer;

/* Both worlds use the line and the timer at their non-secure addresses. */
#define LINE ((volatile uart *)0x40200000)
#define TIMER ((volatile timer *)0x40000000)
#define ENTROPY ((volatile uart *)0x50201000)

#define NSCCFG (*(volatile uint32_t *)0x50080014)

/* The secure world's own SysTick, and the word of each NVIC table that has the line's interrupts.
 */
#define SYST_CSR (*(volatile uint32_t *)0xe000e010)
#define SYST_RVR (*(volatile uint32_t *)0xe000e014)
#define SYST_CVR (*(volatile uint32_t *)0xe000e018)
#define NVIC_ISER (*(volatile uint32_t *)0xe000e104)
#define NVIC_ICER (*(volatile uint32_t *)0xe000e184)
#define NVIC_ICPR (*(volatile uint32_t *)0xe000e284)
#define ICSR (*(volatile uint32_t *)0xe000ed04)

enum {
    UART_TX = 1, /* enabled, in `control`; full, in `state` */
    UART_RX = 2,
    UART_WITH_INTERRUPTS = 0xc,
    TIMER_RUN = 1,
    TICK_AND_INTERRUPT = 7,
    FORGET_TICK = 1 << 25,
    DOZE_CYCLES = BOARD_CLOCK_HZ / 500,
    IDLE_TURNS = 32,
    CODE_MAY_BE_CALLABLE = 1
};

/* The peripheral protection controllers. A peripheral's number is 32 times its controller's place
 * here, plus its bit. Never offered: UART1, the DMA and memory protection controllers, the SCC. */
static const struct {
    uint32_t address;
    uint16_t offered;
    uint16_t needed; /* by this driver, in both worlds */
} controllers[] = {
    {0x50080070, 0x0007, 0x0001}, /* APBNSPPC0: timers 0 and 1, the dual timer */
    {0x50080074, 0x0001, 0},      /* APBNSPPC1: the 32 kHz timer */
    {0x50080084, 0x3fbf, 0x0020}, /* APBNSPPCEXP1: five SPIs, five UARTs, four I2Cs */
    {0x50080088, 0x0006, 0},      /* APBNSPPCEXP2: audio, the FPGA's LEDs and counters */
    {0x50080060, 0x003f, 0},      /* AHBNSPPCEXP0: VGA, four GPIO ports, Ethernet */
};

void board_partition(void)
{
    static const uint32_t wanted[] = BOARD_APPLICATION_PERIPHERALS;
    NSCCFG = CODE_MAY_BE_CALLABLE;
    for (size_t i = 0; i < sizeof controllers / sizeof *controllers; i++) {
        *(volatile uint32_t *)controllers[i].address =
            (wanted[i] & controllers[i].offered) | controllers[i].needed;
    }
}

/* QEMU's host models both locks from the moment that the ROM leaves, so there is nothing to set.
 * On silicon, make the slot's flash read-only here and, unless BOARD_CODE_IN_RAM, raise the CPU's
 * LOCKNSMPU input. The ROM pauses its measurement of the slot on the strength of that. */
rasura_status board_lock(void)
{
    return RASURA_OK;
}

void board_start(void)
{
    LINE->divider = BOARD_CLOCK_HZ / BOARD_BAUD;
    LINE->control = UART_TX | UART_RX;
    TIMER->reload = UINT32_MAX;
    TIMER->control = TIMER_RUN;
}

void board_stop(void)
{
    while (LINE->state & UART_TX) {
    }
    LINE->control = 0;
    TIMER->control = 0;
}

/* QEMU moves each byte in another thread, and spinning meanwhile costs more than all the ROM's
 * work. So the ROM sleeps until the line's state is no longer `stuck`, but only for 2 ms: sleep
 * takes real time, and a long wait passes sooner awake. */
static void doze(uint32_t stuck)
{
#ifdef RASURA_SECURE_WORLD
    const uint32_t both = UART_TX | UART_RX;
    __asm__ volatile("cpsid i"); /* it uses the line only after a reset, and with no mask */
    LINE->control = both | UART_WITH_INTERRUPTS;
    NVIC_ISER = both;
    SYST_RVR = DOZE_CYCLES;
    SYST_CVR = 0;
    SYST_CSR = TICK_AND_INTERRUPT;
    if (LINE->state == stuck) {
        __asm__ volatile("dsb\n wfi" : : : "memory");
    }
    SYST_CSR = 0;
    ICSR = FORGET_TICK;
    LINE->control = both;
    LINE->interrupts = both;
    NVIC_ICER = both;
    NVIC_ICPR = both;
    __asm__ volatile("dsb\n isb\n cpsie i" : : : "memory");
#else
    (void)stuck;
#endif
}

static int receive(void *context, uint16_t timeout_ms)
{
    (void)context;
    uint32_t started = TIMER->value; /* it counts down, and wraps after 214 s */
    const uint32_t state = LINE->state;
    if (timeout_ms && !(state & UART_RX)) {
        doze(state);
    }
    while (!(LINE->state & UART_RX)) {
        if (started - TIMER->value >= timeout_ms * (uint32_t)(BOARD_CLOCK_HZ / 1000)) {
            return -1;
        }
        /* QEMU reads a register far more slowly than it runs code. */
        for (int i = 0; i < IDLE_TURNS; i++) {
            __asm__ volatile("nop");
        }
    }
    return (uint8_t)LINE->data;
}

static void send(void *context, uint8_t byte)
{
    (void)context;
    for (uint32_t state; (state = LINE->state) & UART_TX;) {
        doze(state);
    }
    LINE->data = byte;
}

static void read(void *context, uint8_t *out, const uint8_t *flash, size_t length)
{
    (void)context;
    rasura_copy(out, flash, length);
}

static rasura_status erase(void *context, uint8_t *page)
{
    (void)context;
    volatile uint8_t *cells = page;
    for (size_t i = 0; i < BOARD_PAGE_BYTES; i++) {
        cells[i] = RASURA_ERASED;
    }
    return RASURA_OK;
}

/* As in flash, a write can only clear bits. */
static rasura_status program(void *context, uint8_t *flash, const uint8_t *data, size_t length)
{
    (void)context;
    volatile uint8_t *cells = flash;
    int wrong = 0;
    for (size_t i = 0; i < length; i++) {
        cells[i] &= data[i];
        wrong |= cells[i] ^ data[i];
    }
    return wrong ? RASURA_ERROR_HARDWARE : RASURA_OK;
}

#ifdef RASURA_SECURE_WORLD
static rasura_status random(void *context, uint8_t *out, size_t length)
{
    (void)context;
    ENTROPY->divider = BOARD_CLOCK_HZ / BOARD_BAUD;
    ENTROPY->control = UART_RX;
    (void)ENTROPY->data; /* QEMU looks for input after a read */
    for (size_t i = 0; i < length; i++) {
        while (!(ENTROPY->state & UART_RX)) {
        }
        out[i] = (uint8_t)ENTROPY->data;
    }
    return RASURA_OK;
}
#else
// NOLINTNEXTLINE(readability-non-const-parameter): the port fixes the signature
static rasura_status random(void *context, uint8_t *out, size_t length)
{
    (void)context, (void)out, (void)length;
    return RASURA_ERROR_UNSUPPORTED;
}
#endif

const rasura_port board_port = {
    .receive = receive,
    .send = send,
    .read = read,
    .erase = erase,
    .program = program,
    .random = random,
    .page_bytes = BOARD_PAGE_BYTES,
};
