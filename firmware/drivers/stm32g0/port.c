/* The port for an STM32G071: USART2 on PA2 and PA3, which a Nucleo wires to its ST-LINK, and TIM14.
 * The chip has no random source. */
#include "board.h"
#include "drivers.h"
#include "flash.h"
#include "registers.h"

#if BOARD_CLOCK_HZ != 64000000
#error "these drivers run the chip at 64 MHz"
#endif

#define BAUD_DIVISOR(baud) ((BOARD_CLOCK_HZ + (baud) / 2) / (baud))

enum {
    TX_PIN = 2,
    RX_PIN = 3,
    TWO_BITS_EACH = 1 << 2 * TX_PIN | 1 << 2 * RX_PIN,
    FOUR_BITS_EACH = 1 << 4 * TX_PIN | 1 << 4 * RX_PIN,
    MODE_ALTERNATE = 2,
    PULL_UP = 1,
    FUNCTION_USART2 = 1,
    HSI = 0, /* as the system's clock */
    PLL = 2,
    PLL_FROM_HSI = 2,
    COUNTS_A_MS = 10,
    FEED_EVERY_MS = 250, /* half of what a watchdog allows that the option bytes started */
    WAKERS = 1 << USART2_IRQ | 1 << TIM14_IRQ
};

static void replace(volatile uint32_t *word, uint32_t field, uint32_t value)
{
    *word = (*word & ~field) | value;
    (void)*word; /* a clock starts two cycles after its bit */
}

static void switch_clock(uint32_t source)
{
    replace(&RCC_CFGR, RCC_CFGR_SW, source);
    while ((RCC_CFGR & RCC_CFGR_SWS) != IN(RCC_CFGR_SWS, source)) {
    }
}

void board_start(void)
{
    /* The kit has no crystal. Its 16 MHz oscillator, good to 1%, is taken times 8 and halved. */
    replace(&FLASH_ACR, FLASH_ACR_LATENCY, 2);
    RCC_PLLSYSCFGR = IN(RCC_PLLSYSCFGR_PLLSRC, PLL_FROM_HSI) | IN(RCC_PLLSYSCFGR_PLLN, 8) |
                     IN(RCC_PLLSYSCFGR_PLLR, 1) | RCC_PLLSYSCFGR_PLLREN;
    RCC_CR |= RCC_CR_PLLON;
    while (!(RCC_CR & RCC_CR_PLLRDY) || (FLASH_ACR & FLASH_ACR_LATENCY) != 2) {
    }
    switch_clock(PLL);

    replace(&RCC_APBENR2, 0, RCC_APBENR2_TIM14EN);
    TIM14_PSC = BOARD_CLOCK_HZ / (1000 * COUNTS_A_MS) - 1;
    TIM14_DIER = TIM14_DIER_UIE;

    replace(&RCC_IOPENR, 0, RCC_IOPENR_IOPAEN);
    replace(&GPIOA_PUPDR, 3 * TWO_BITS_EACH, PULL_UP * TWO_BITS_EACH); /* a line rests high */
    replace(&GPIOA_AFRL, 15 * FOUR_BITS_EACH, FUNCTION_USART2 * FOUR_BITS_EACH);
    replace(&GPIOA_MODER, 3 * TWO_BITS_EACH, MODE_ALTERNATE * TWO_BITS_EACH);
    replace(&RCC_APBENR1, 0, RCC_APBENR1_USART2EN);
    USART2_BRR = BAUD_DIVISOR(BOARD_BAUD);
    USART2_CR1 = USART2_CR1_FIFOEN | USART2_CR1_RXNEIE | USART2_CR1_TE | USART2_CR1_RE;
    USART2_CR1 |= USART2_CR1_UE;
}

static void drain(void)
{
    while (!(USART2_ISR & USART2_ISR_TC)) {
    }
}

/* The transmitter's pin stays a pulled-up input: afloat, it would send noise. */
void board_stop(void)
{
    drain();
    replace(&GPIOA_MODER, 3 * TWO_BITS_EACH, 3 << 2 * RX_PIN);
    replace(&GPIOA_PUPDR, 3 << 2 * RX_PIN, 0);
    replace(&RCC_APBRSTR1, 0, RCC_APBRSTR1_USART2RST);
    replace(&RCC_APBRSTR1, RCC_APBRSTR1_USART2RST, 0);
    replace(&RCC_APBRSTR2, 0, RCC_APBRSTR2_TIM14RST);
    replace(&RCC_APBRSTR2, RCC_APBRSTR2_TIM14RST, 0);
    replace(&RCC_APBENR1, RCC_APBENR1_USART2EN, 0);
    replace(&RCC_APBENR2, RCC_APBENR2_TIM14EN, 0);
    replace(&RCC_IOPENR, RCC_IOPENR_IOPAEN, 0);
    NVIC_ICPR = WAKERS;
    switch_clock(HSI);
    replace(&RCC_CR, RCC_CR_PLLON, 0);
    replace(&FLASH_ACR, FLASH_ACR_LATENCY, 0);
}

/* The divisor has 16 bits. From 64 up it misses no rate by more than 0.8%. */
int board_has_baud(uint32_t baud)
{
    return baud <= BOARD_MAX_BAUD && baud > BOARD_CLOCK_HZ / 0xffff && baud <= BOARD_CLOCK_HZ / 64;
}

void board_set_baud(uint32_t baud)
{
    drain();
    USART2_CR1 &= ~USART2_CR1_UE;
    USART2_BRR = BAUD_DIVISOR(baud);
    USART2_CR1 |= USART2_CR1_UE;
}

static void mind_watchdog(void)
{
#ifdef RASURA_ROM /* an application's is its own affair */
    board_feed_watchdog();
#endif
}

static void set_alarm(uint32_t milliseconds)
{
    TIM14_CR1 = TIM14_CR1_URS;
    TIM14_ARR = milliseconds * COUNTS_A_MS;
    TIM14_EGR = TIM14_EGR_UG;
    TIM14_SR = 0;
    TIM14_CR1 = TIM14_CR1_URS | TIM14_CR1_OPM | TIM14_CR1_CEN;
}

static int has_byte(void)
{
    return (USART2_ISR & USART2_ISR_RXNE) != 0;
}

/* Sleeps until a byte, the alarm or any interrupt comes, and returns 0 in the last case. The line's
 * and the timer's are enabled only under the mask, so they wake the CPU and need no handlers. */
static int doze(void)
{
    uint32_t was_masked;
    __asm__ volatile("mrs %0, primask\n cpsid i" : "=r"(was_masked) : : "memory");
    const uint32_t ours = WAKERS & ~NVIC_ISER;
    USART2_ICR = USART2_ICR_ORECF; /* an overrun would keep it awake */
    NVIC_ICPR = ours;
    NVIC_ISER = ours;
    if (!has_byte() && !(TIM14_SR & TIM14_SR_UIF)) {
        __asm__ volatile("dsb\n wfi" : : : "memory");
    }
    NVIC_ICER = ours;
    __asm__ volatile("dsb\n isb\n msr primask, %0" : : "r"(was_masked) : "memory");
    return has_byte() || TIM14_SR & TIM14_SR_UIF;
}

static int receive(void *context, uint16_t timeout_ms)
{
    (void)context;
    for (uint32_t left = timeout_ms; !has_byte();) {
        const uint32_t slice = left < FEED_EVERY_MS ? left : FEED_EVERY_MS;
        if (!slice) {
            return -1;
        }
        left -= slice;
        mind_watchdog();
        set_alarm(slice);
        while (!doze()) {
        }
    }
    return (uint8_t)USART2_RDR;
}

static void send(void *context, uint8_t byte)
{
    (void)context;
    while (!(USART2_ISR & USART2_ISR_TXE)) {
        mind_watchdog();
    }
    USART2_TDR = byte;
}

const rasura_port board_port = {
    .receive = receive,
    .send = send,
    .try_read = stm32g0_try_read,
    .erase = stm32g0_erase,
    .program = stm32g0_program,
    .page_bytes = BOARD_PAGE_BYTES,
    .write_bytes = BOARD_WRITE_BYTES,
};
