/* The port for the nRF5340's application core, in either world: UARTE0, TIMER0, WDT0, the NVMC. */
#include "drivers.h"

#include "board.h"
#include "random.h"
#include "registers.h"

/* Returns how many words a watchdog's registers are from where registers.h has the first one's.
 * The ROM feeds them in a call too, by when they may have moved to the application's addresses. */
static ptrdiff_t watchdog(unsigned n)
{
    const ptrdiff_t away = (ptrdiff_t)n * WORDS_A_PERIPHERAL;
    return IS_SECURE_WORLD && !(SPU_PERIPHID_PERM(WDT_ID + n) & SPU_SECURE) ? away - WORDS_A_WORLD
                                                                            : away;
}

#define A_BYTE_HAS_COME UARTE0_ENDRX
#define A_WATCHDOG_RUNS ((&WDT_RUNSTATUS)[watchdog(0)] || (&WDT_RUNSTATUS)[watchdog(1)])
#include "nrf/family.h"

/* This UART works only by DMA, and the byte that it receives must outlive `receive`. The ROM has no
 * variables, so there it is the one above the stack, which lock.c keeps secure. */
#ifdef RASURA_ROM
#define RECEIVED (*(volatile uint8_t *)BOARD_STACK_TOP)
#else
static volatile uint8_t RECEIVED;
#endif

enum {
    UARTE_ENABLED = 8,
    UARTE_ON_ENDRX = 1 << 4,
    /* A receiver takes five bytes' time to stop (Product Specification, UARTE, "Reception"). */
    STOPPING_US = 100 * 1000000 / BOARD_BAUD + 1,
    PIN_OUTPUT = 3, /* with its input buffer off */
    PIN_PULLED_UP = 3 << 2,
    PIN_INPUT_OFF = 2
};

/* The first is the one that the ROM arms. An application's second is its own affair. */
void board_feed_watchdog(void)
{
    for (unsigned n = 0; n < (IS_SECURE_WORLD ? 2 : 1); n++) {
        const ptrdiff_t away = watchdog(n);
        for (unsigned channel = 0; channel < WDT_CHANNELS && (&WDT_RUNSTATUS)[away]; channel++) {
            (&WDT_RR(channel))[away] = WDT_RELOAD;
        }
    }
}

/* The SVD's values from 115200 up, but for 921600, which the UART misses by 2%. */
static uint32_t setting_for(uint32_t baud)
{
    static const uint32_t rates[][2] = {
        {115200, 0x01d60000}, {230400, 0x03b00000},  {250000, 0x04000000},
        {460800, 0x07400000}, {1000000, 0x10000000},
    };
    for (size_t i = 0; i < sizeof rates / sizeof *rates; i++) {
        if (rates[i][0] == baud) {
            return rates[i][1];
        }
    }
    return baud == BOARD_BAUD ? BAUD_SETTING(BOARD_BAUD) : 0;
}

int board_has_baud(uint32_t baud)
{
    return baud <= BOARD_MAX_BAUD && setting_for(baud);
}

static void stop_and_await(volatile uint32_t *task, volatile uint32_t *stopped)
{
    set_alarm(STOPPING_US);
    *stopped = 0;
    *task = 1;
    while (!*stopped && !TIMER_COMPARE0) {
    }
    *stopped = 0;
}

/* ENDTX tells that DMA has fetched a byte, and only TXSTOPPED that it has left (nrfx, uarte). */
void board_set_baud(uint32_t baud)
{
    stop_and_await(&UARTE0_STOPTX, &UARTE0_TXSTOPPED);
    UARTE0_BAUDRATE = setting_for(baud);
}

static void set_pin(unsigned pin, uint32_t setting)
{
    const uint32_t high = setting == PIN_OUTPUT ? 1U << pin % 32 : 0; /* a line rests high */
    *(pin < 32 ? &P0_OUTSET : &P1_OUTSET) = high;
    *(pin < 32 ? &P0_PIN_CNF(pin) : &P1_PIN_CNF(pin % 32)) = setting;
}

static void expect_byte(void)
{
    UARTE0_ENDRX = 0;
    UARTE0_STARTRX = 1; /* what came meanwhile has waited in the UART's queue */
}

void board_start(void)
{
    start_clocks();
    set_pin(BOARD_UART_TX_PIN, PIN_OUTPUT);
    set_pin(BOARD_UART_RX_PIN, PIN_PULLED_UP); /* or an open line would seem to stir */
    UARTE0_PSEL_TXD = BOARD_UART_TX_PIN;
    UARTE0_PSEL_RXD = BOARD_UART_RX_PIN;
    UARTE0_BAUDRATE = setting_for(BOARD_BAUD);
    UARTE0_ENABLE = UARTE_ENABLED;
    UARTE0_INTEN = UARTE_ON_ENDRX;
    UARTE0_RXD_PTR = (uintptr_t)&RECEIVED;
    UARTE0_RXD_MAXCNT = 1;
    expect_byte();
}

void board_stop(void)
{
    UARTE0_INTEN = 0;
    board_set_baud(BOARD_BAUD);
    stop_and_await(&UARTE0_STOPRX, &UARTE0_RXTO);
    UARTE0_ENABLE = 0;
    UARTE0_ENDRX = 0;
    UARTE0_ENDTX = 0;
    set_pin(BOARD_UART_TX_PIN, PIN_PULLED_UP | PIN_INPUT_OFF); /* afloat, it would send noise */
    set_pin(BOARD_UART_RX_PIN, PIN_INPUT_OFF);
    stop_clocks();
}

static int receive(void *context, uint16_t timeout_ms)
{
    (void)context;
    if (!await_byte(timeout_ms)) {
        return -1;
    }
    const uint8_t byte = RECEIVED;
    expect_byte();
    return byte;
}

static void send(void *context, uint8_t byte)
{
    (void)context;
    (void)mind_watchdog();
    volatile uint8_t in_ram = byte;
    UARTE0_TXD_PTR = (uintptr_t)&in_ram;
    UARTE0_TXD_MAXCNT = 1;
    UARTE0_ENDTX = 0;
    UARTE0_STARTTX = 1;
    while (!UARTE0_ENDTX) {
    }
}

/* CONFIG governs secure pages and CONFIGNS the others, and writing and erasing must never be on
 * together (Product Specification, NVMC). So the ROM sets both, and puts back what the application
 * had, whose own write it may have come between. */
static uint32_t open_flash(uint32_t mode)
{
    const uint32_t before = NVMC_CONFIGNS;
    NVMC_CONFIGNS = mode;
    if (IS_SECURE_WORLD) {
        NVMC_CONFIG = mode;
    }
    __asm__ volatile("dsb" : : : "memory");
    return before;
}

static void close_flash(uint32_t before)
{
    if (IS_SECURE_WORLD) {
        NVMC_CONFIG = NVMC_READ_ONLY;
    }
    NVMC_CONFIGNS = before;
}

/* Storing all ones in its first word erases a page (NVMC, "Erasing a secure page in flash"). The
 * network core can change CONFIGNS meanwhile, so look at what became of it. */
static rasura_status erase(void *context, uint8_t *page)
{
    (void)context;
    (void)mind_watchdog();
    volatile uint32_t *const words = (volatile uint32_t *)(void *)page;
    const uint32_t before = open_flash(NVMC_ERASE);
    *words = UINT32_MAX;
    __asm__ volatile("dsb" : : : "memory");
    wait_for_flash();
    close_flash(before);
    uint32_t ones = UINT32_MAX;
    for (size_t i = 0; i < BOARD_PAGE_BYTES / sizeof *words; i++) {
        ones &= words[i];
    }
    return ones == UINT32_MAX ? RASURA_OK : RASURA_ERROR_HARDWARE;
}

const rasura_port board_port = {
    .receive = receive,
    .send = send,
    .read = read,
    .erase = erase,
    .program = program,
    .random = cryptocell_random,
    .page_bytes = BOARD_PAGE_BYTES,
    .write_bytes = BOARD_WRITE_BYTES,
};
