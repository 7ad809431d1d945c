/* The port for nRF51 and nRF52 chips: UART0, TIMER0, the NVMC and the RNG. */
#include "drivers.h"

#include "board.h"
#include "engines.h"
#include "lock.h"
#include "rasura/bytes.h"
#include "registers.h"

/* The rate as a fraction of 16 MHz, in the top 20 bits. */
#define BAUD_SETTING(baud) ((uint32_t)((((uint64_t)(baud) << 32) / 16000000 + 0x800) & 0xfffff000))

enum {
    CRYSTAL_US = 5000, /* several times what one needs */
    FEED_EVERY_MS = 10,
    WAKERS = 1 << UART_IRQ | 1 << TIMER_IRQ
};

void board_feed_watchdog(void)
{
    for (unsigned channel = 0; channel < WDT_CHANNELS && WDT_RUNSTATUS; channel++) {
        WDT_RR(channel) = WDT_RELOAD;
    }
}

/* One that runs ignores all this, and is only fed. */
void board_arm_watchdog(uint32_t seconds)
{
    WDT_CRV = seconds <= UINT32_MAX / WDT_HZ ? seconds * WDT_HZ : UINT32_MAX;
    WDT_RREN = 1;
    WDT_CONFIG = WDT_RUN_IN_SLEEP;
    WDT_START = 1;
    board_feed_watchdog();
}

/* A watchdog outlives a soft reset, so the ROM feeds it while it waits. An application's is its own
 * affair. One that is too hasty for a page's erasure bites once, and that stops it. */
static int mind_watchdog(void)
{
#ifdef RASURA_ROM
    if (WDT_RUNSTATUS) {
        board_feed_watchdog();
        return 1;
    }
#endif
    return 0;
}

/* The timer stands still meanwhile, so that a task which is pre-empted here misses no alarm. */
static void set_alarm(uint32_t microseconds)
{
    TIMER_STOP = 1;
    TIMER_CLEAR = 1;
    TIMER_CC0 = microseconds;
    TIMER_COMPARE0 = 0;
    TIMER_START = 1;
}

static void set_pin(unsigned pin, uint32_t setting)
{
#if BOARD_CHIP_NRF52840
    if (pin >= 32) {
        P1_OUTSET = setting == PIN_OUTPUT ? 1U << pin % 32 : 0;
        P1_PIN_CNF(pin % 32) = setting;
        return;
    }
#endif
    GPIO_OUTSET = setting == PIN_OUTPUT ? 1U << pin % 32 : 0; /* a line rests high */
    GPIO_PIN_CNF(pin) = setting;
}

void board_start(void)
{
#if BOARD_CHIP_NRF52840 && defined(RASURA_ROM)
    nrf_settle_debug_port();
#endif
    TIMER_BITMODE = TIMER_32_BITS;
    TIMER_PRESCALER = TIMER_1_MHZ;
    TIMER_INTENSET = TIMER_ON_COMPARE0;

    /* The RC oscillator is too rough for a UART, but better than waiting for a dead crystal. */
    set_alarm(CRYSTAL_US);
    CLOCK_HFCLKSTARTED = 0;
    CLOCK_HFCLKSTART = 1;
    while (!CLOCK_HFCLKSTARTED && !TIMER_COMPARE0) {
    }

    set_pin(BOARD_UART_TX_PIN, PIN_OUTPUT);
    set_pin(BOARD_UART_RX_PIN, PIN_PULLED_UP); /* or an open line would seem to stir */
    UART_PSELTXD = BOARD_UART_TX_PIN;
    UART_PSELRXD = BOARD_UART_RX_PIN;
    UART_BAUDRATE = BAUD_SETTING(BOARD_BAUD);
    UART_ENABLE = UART_ENABLED;
    UART_INTENSET = UART_ON_RXDRDY;
    UART_STARTRX = 1;
    UART_STARTTX = 1;
}

void board_stop(void)
{
    UART_INTENCLR = UART_ON_RXDRDY;
    UART_STOPRX = 1;
    UART_STOPTX = 1;
    UART_ENABLE = 0;
    UART_BAUDRATE = BAUD_SETTING(BOARD_BAUD);
    set_pin(BOARD_UART_TX_PIN, PIN_PULLED_UP | PIN_INPUT_OFF); /* afloat, it would send noise */
    set_pin(BOARD_UART_RX_PIN, PIN_INPUT_OFF);
    TIMER_INTENCLR = TIMER_ON_COMPARE0;
    TIMER_STOP = 1;
    TIMER_CLEAR = 1;
    TIMER_SHUTDOWN = 1; /* one that is only stopped goes on drawing current */
    TIMER_COMPARE0 = 0;
    CLOCK_HFCLKSTOP = 1;
    CLOCK_HFCLKSTARTED = 0;
    NVIC_ICPR = WAKERS;
}

/* Nordic's rates from 115200 up, but for 921600, which the UART misses by 2%. */
static uint32_t setting_for(uint32_t baud)
{
    static const uint32_t rates[][2] = {
        {BOARD_BAUD, BAUD_SETTING(BOARD_BAUD)},
#if BOARD_MAX_BAUD > BOARD_BAUD
        {115200, BAUD_SETTING(115200)},         {230400, BAUD_SETTING(230400)},
        {250000, BAUD_SETTING(250000)},         {460800, BAUD_SETTING(460800)},
        {1000000, BAUD_SETTING(1000000)},
#endif
    };
    for (size_t i = 0; i < sizeof rates / sizeof *rates; i++) {
        if (rates[i][0] == baud) {
            return rates[i][1];
        }
    }
    return 0;
}

int board_has_baud(uint32_t baud)
{
    return baud <= BOARD_MAX_BAUD && setting_for(baud);
}

/* `send` returns only once its byte has left. */
void board_set_baud(uint32_t baud)
{
    UART_BAUDRATE = setting_for(baud);
}

/* Sleeps until a byte, the alarm or any interrupt comes. The line's and the timer's are enabled
 * only under the mask, so they wake the CPU and need no handlers. */
static void doze(void)
{
    uint32_t was_masked;
    __asm__ volatile("mrs %0, primask\n cpsid i" : "=r"(was_masked) : : "memory");
    const uint32_t ours = WAKERS & ~NVIC_ISER;
    NVIC_ICPR = ours;
    NVIC_ISER = ours;
    if (!UART_RXDRDY && !TIMER_COMPARE0) {
        __asm__ volatile("dsb\n wfi" : : : "memory");
    }
    NVIC_ICER = ours;
    __asm__ volatile("dsb\n isb\n msr primask, %0" : : "r"(was_masked) : "memory");
}

static int receive(void *context, uint16_t timeout_ms)
{
    (void)context;
    for (uint32_t left = timeout_ms; !UART_RXDRDY;) {
        const uint32_t slice = mind_watchdog() && left > FEED_EVERY_MS ? FEED_EVERY_MS : left;
        if (!slice) {
            return -1;
        }
        left -= slice;
        set_alarm(slice * UINT32_C(1000));
        while (!UART_RXDRDY && !TIMER_COMPARE0) {
            doze();
        }
    }
    UART_RXDRDY = 0; /* before the read, which raises it again if more is waiting */
    return (uint8_t)UART_RXD;
}

static void send(void *context, uint8_t byte)
{
    (void)context;
    (void)mind_watchdog();
    UART_TXDRDY = 0;
    UART_TXD = byte;
    while (!UART_TXDRDY) {
    }
}

typedef uint32_t __attribute__((may_alias)) aligned_word;

static void read(void *context, uint8_t *out, const uint8_t *flash, size_t length)
{
    (void)context;
#ifndef __ARM_FEATURE_UNALIGNED /* on the slower core, worth its bytes */
    if (((uintptr_t)out | (uintptr_t)flash | length) % sizeof(aligned_word) == 0) {
        for (size_t at = 0; at != length; at += sizeof(aligned_word)) {
            *(aligned_word *)(void *)(out + at) = *(const aligned_word *)(const void *)(flash + at);
        }
        return;
    }
#endif
    rasura_copy(out, flash, length);
}

static void wait_for_flash(void)
{
    while (!NVMC_READY) {
    }
    (void)mind_watchdog();
}

// NOLINTNEXTLINE(readability-non-const-parameter): the controller writes it
static rasura_status erase(void *context, uint8_t *page)
{
    (void)context;
    (void)mind_watchdog();
    NVMC_CONFIG = NVMC_ERASE;
    NVMC_ERASEPAGE = (uintptr_t)page;
    wait_for_flash();
    NVMC_CONFIG = NVMC_READ_ONLY;
    return RASURA_OK;
}

/* A Cortex-M0 cannot load an unaligned word, and by bytes that is half the CPU's time to write. */
static uint32_t word_at(const uint8_t *data)
{
    if ((uintptr_t)data % sizeof(aligned_word)) {
        return (uint32_t)data[3] << 24 | (uint32_t)data[2] << 16 | (uint32_t)data[1] << 8 | data[0];
    }
    return *(const aligned_word *)(const void *)data;
}

static rasura_status program(void *context, uint8_t *flash, const uint8_t *data, size_t length)
{
    (void)context;
    volatile uint32_t *word = (volatile uint32_t *)(void *)flash;
    uint32_t wrong = 0;
    NVMC_CONFIG = NVMC_WRITE;
    for (const uint8_t *end = data + length; data < end; data += RASURA_WORD_BYTES, word++) {
        uint32_t value = word_at(data);
        *word = value;
        wait_for_flash();
        wrong |= *word ^ value;
    }
    NVMC_CONFIG = NVMC_READ_ONLY;
    return wrong ? RASURA_ERROR_HARDWARE : RASURA_OK;
}

static rasura_status random(void *context, uint8_t *out, size_t length)
{
    (void)context;
    RNG_CONFIG = RNG_CORRECT_BIAS;
    RNG_START = 1;
    for (size_t i = 0; i < length; i++) {
        (void)mind_watchdog();
        RNG_VALRDY = 0;
        while (!RNG_VALRDY) {
        }
        out[i] = (uint8_t)RNG_VALUE;
    }
    RNG_STOP = 1;
    return RASURA_OK;
}

const rasura_port board_port = {
    .receive = receive,
    .send = send,
    .read = read,
    .erase = erase,
    .program = program,
    .random = random,
    .page_bytes = BOARD_PAGE_BYTES,
    .write_bytes = BOARD_WRITE_BYTES,
#if BOARD_SHA256_ENGINE_CYCLES && (defined(RASURA_ROM_FULL) || RASURA_WITH_SHA256_ENGINE)
    .sha256_block = engine_sha256_block,
#endif
#if RASURA_WITH_AES_ENGINE && !defined(RASURA_ROM)
    .aes128_block = ecb_aes128_block,
#endif
#if BOARD_AES_ENGINE_CYCLES && (defined(RASURA_ROM_FULL) || RASURA_WITH_AES_ENGINE)
    .aes256_block = engine_aes256_block,
#endif
};
