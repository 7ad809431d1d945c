/* The part of a port that is the same from the nRF51 to the nRF53: the timer, the crystal, sleep,
 * the watchdog, and reading and programming flash. A port includes it once, after its own registers
 * and the conditions A_BYTE_HAS_COME and A_WATCHDOG_RUNS. */
#ifndef RASURA_NRF_FAMILY_H
#define RASURA_NRF_FAMILY_H

#include "board.h"
#include "drivers.h"
#include "rasura/bytes.h"

/* Also the port's. The first sets the flash controller's mode, and returns what the second needs.
 */
static uint32_t open_flash(uint32_t mode);
static void close_flash(uint32_t before);

/* The rate as a fraction of 16 MHz, in the top 20 bits. */
#define BAUD_SETTING(baud) ((uint32_t)((((uint64_t)(baud) << 32) / 16000000 + 0x800) & 0xfffff000))

enum {
    CRYSTAL_US = 5000, /* several times what one needs */
    FEED_EVERY_MS = 10,
    WAKERS = 1 << UART_IRQ | 1 << TIMER_IRQ
};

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
    if (A_WATCHDOG_RUNS) {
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

static void start_clocks(void)
{
    TIMER_BITMODE = TIMER_32_BITS;
    TIMER_PRESCALER = TIMER_1_MHZ;
    TIMER_INTENSET = TIMER_ON_COMPARE0;

    /* The RC oscillator is too rough for a UART, but better than waiting for a dead crystal. */
    set_alarm(CRYSTAL_US);
    CLOCK_HFCLKSTARTED = 0;
    CLOCK_HFCLKSTART = 1;
    while (!CLOCK_HFCLKSTARTED && !TIMER_COMPARE0) {
    }
}

static void stop_clocks(void)
{
    TIMER_INTENCLR = TIMER_ON_COMPARE0;
    TIMER_STOP = 1;
    TIMER_CLEAR = 1;
    TIMER_SHUTDOWN = 1; /* one that is only stopped goes on drawing current */
    TIMER_COMPARE0 = 0;
    CLOCK_HFCLKSTOP = 1;
    CLOCK_HFCLKSTARTED = 0;
    NVIC_ICPR = WAKERS;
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
    if (!A_BYTE_HAS_COME && !TIMER_COMPARE0) {
        __asm__ volatile("dsb\n wfi" : : : "memory");
    }
    NVIC_ICER = ours;
    __asm__ volatile("dsb\n isb\n msr primask, %0" : : "r"(was_masked) : "memory");
}

/* Returns 0 if none came in time. */
static int await_byte(uint16_t timeout_ms)
{
    for (uint32_t left = timeout_ms; !A_BYTE_HAS_COME;) {
        const uint32_t slice = mind_watchdog() && left > FEED_EVERY_MS ? FEED_EVERY_MS : left;
        if (!slice) {
            return 0;
        }
        left -= slice;
        set_alarm(slice * UINT32_C(1000));
        while (!A_BYTE_HAS_COME && !TIMER_COMPARE0) {
            doze();
        }
    }
    return 1;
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
    const uint32_t before = open_flash(NVMC_WRITE);
    for (const uint8_t *end = data + length; data < end; data += RASURA_WORD_BYTES, word++) {
        uint32_t value = word_at(data);
        *word = value;
        wait_for_flash();
        wrong |= *word ^ value;
    }
    close_flash(before);
    return wrong ? RASURA_ERROR_HARDWARE : RASURA_OK;
}

#endif
