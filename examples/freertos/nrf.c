/* Nordic's chips: the first UART, and TIMER1 for the tick, since SysTick stops in `wfi`. */
#include "thermostat.h"

#define REGISTER(address) (*(volatile uint32_t *)(address))

#if BOARD_CHIP_NRF5340_XXAA /* in the non-secure world, where the UART works only by DMA */
#define BY_DMA 1
#define CLOCK 0x40005000
#define UART 0x40008000
#define TIMER 0x40010000
#define GPIO 0x40842000
#else
#define BY_DMA 0
#define CLOCK 0x40000000
#define UART 0x40002000
#define TIMER 0x40009000
#define GPIO 0x50000000
#endif

#define CLOCK_HFCLKSTART REGISTER(CLOCK + 0x000)
#define CLOCK_HFCLKSTARTED REGISTER(CLOCK + 0x100)
#define GPIO_OUTSET REGISTER(GPIO + 0x508)
#define GPIO_PIN_CNF(pin) REGISTER(GPIO + 0x700 + 4 * (pin))

#define UART_STARTRX REGISTER(UART + 0x000)
#define UART_STARTTX REGISTER(UART + 0x008)
#define UART_EVENT(number) REGISTER(UART + 0x100 + 4 * (number))
#define UART_INTENSET REGISTER(UART + 0x304)
#define UART_ENABLE REGISTER(UART + 0x500)
#define UART_PSELTXD REGISTER(UART + 0x50c)
#define UART_PSELRXD REGISTER(UART + 0x514)
#define UART_RXD REGISTER(UART + 0x518)
#define UART_TXD REGISTER(UART + 0x51c)
#define UART_BAUDRATE REGISTER(UART + 0x524)
#define UART_RXD_PTR REGISTER(UART + 0x534)
#define UART_RXD_MAXCNT REGISTER(UART + 0x538)
#define UART_TXD_PTR REGISTER(UART + 0x544)
#define UART_TXD_MAXCNT REGISTER(UART + 0x548)

#define TIMER_START REGISTER(TIMER + 0x000)
#define TIMER_CAPTURE(channel) REGISTER(TIMER + 0x040 + 4 * (channel))
#define TIMER_COMPARE(channel) REGISTER(TIMER + 0x140 + 4 * (channel))
#define TIMER_INTENSET REGISTER(TIMER + 0x304)
#define TIMER_BITMODE REGISTER(TIMER + 0x508)
#define TIMER_PRESCALER REGISTER(TIMER + 0x510)
#define TIMER_CC(channel) REGISTER(TIMER + 0x540 + 4 * (channel))

enum {
    UART0_INTERRUPT = UART >> 12 & 0xff,
    TIMER1_INTERRUPT = TIMER >> 12 & 0xff,
    PIN_PULLED_UP = 3 << 2,
    PIN_OUTPUT = 3,
    UART_ON = BY_DMA ? 8 : 4,
    UART_115200_BAUD = BY_DMA ? 0x01d60000 : 0x01d7e000,
    RECEIVED = BY_DMA ? 4 : 2, /* the events ENDRX or RXDRDY, */
    SENT = BY_DMA ? 8 : 7,     /* and ENDTX or TXDRDY */
    TIMER_32_BITS = 3,
    TIMER_1_MHZ = 4,
    TIMER_ON_TICK = 1 << 16,
    TICK = 0, /* the timer's channels */
    NOW = 1,
    TICK_US = 1000000 / configTICK_RATE_HZ,
    SETTING_US = 2 /* the most that passes between reading the timer and setting it */
};

const uint32_t chip_counts_a_microsecond = 1;

static volatile uint8_t incoming, outgoing; /* for DMA */

void chip_start(void)
{
    CLOCK_HFCLKSTARTED = 0;
    CLOCK_HFCLKSTART = 1; /* a UART needs the crystal */
    while (!CLOCK_HFCLKSTARTED) {
    }
}

void chip_start_uart(void)
{
    GPIO_OUTSET = 1U << BOARD_UART_TX_PIN;
    GPIO_PIN_CNF(BOARD_UART_TX_PIN) = PIN_OUTPUT;
    GPIO_PIN_CNF(BOARD_UART_RX_PIN) = PIN_PULLED_UP;
    UART_PSELTXD = BOARD_UART_TX_PIN;
    UART_PSELRXD = BOARD_UART_RX_PIN;
    UART_BAUDRATE = UART_115200_BAUD;
    UART_ENABLE = UART_ON;
    UART_EVENT(SENT) = 0;
    UART_INTENSET = 1 << RECEIVED | 1 << SENT;
    if (BY_DMA) {
        UART_RXD_PTR = (uintptr_t)&incoming;
        UART_RXD_MAXCNT = 1;
        UART_TXD_PTR = (uintptr_t)&outgoing;
        UART_TXD_MAXCNT = 1;
    } else {
        UART_STARTTX = 1;
    }
    UART_STARTRX = 1;
    enable_interrupt(UART0_INTERRUPT, configMAX_SYSCALL_INTERRUPT_PRIORITY);
}

void chip_transmit(uint8_t byte)
{
    if (BY_DMA) {
        outgoing = byte;
        UART_STARTTX = 1;
    } else {
        UART_TXD = byte;
    }
}

static void on_uart(void)
{
    while (UART_EVENT(RECEIVED)) {
        UART_EVENT(RECEIVED) = 0;
        line_on_received(BY_DMA ? incoming : (uint8_t)UART_RXD);
        if (BY_DMA) {
            UART_STARTRX = 1;
        }
    }
    if (UART_EVENT(SENT)) {
        UART_EVENT(SENT) = 0;
        line_on_sent();
    }
}

uint32_t chip_count(void)
{
    TIMER_CAPTURE(NOW) = 1;
    return TIMER_CC(NOW);
}

void vPortSetupTimerInterrupt(void)
{
    TIMER_BITMODE = TIMER_32_BITS;
    TIMER_PRESCALER = TIMER_1_MHZ;
    TIMER_CC(TICK) = TICK_US;
    TIMER_INTENSET = TIMER_ON_TICK;
    TIMER_START = 1;
    enable_interrupt(TIMER1_INTERRUPT, configKERNEL_INTERRUPT_PRIORITY);
}

void vApplicationIdleHook(void)
{
    __asm__ volatile("wfi");
}

/* Ticks that have gone by unserved are lost, as SysTick's would be. */
static void on_timer(void)
{
    const UBaseType_t mask = taskENTER_CRITICAL_FROM_ISR();
    const uint32_t behind = chip_count() + SETTING_US - TIMER_CC(TICK);
    TIMER_COMPARE(TICK) = 0;
    TIMER_CC(TICK) += (behind / TICK_US + 1) * TICK_US;
    taskEXIT_CRITICAL_FROM_ISR(mask);
    SysTick_Handler();
}

static handler *const interrupts[] INTERRUPT_VECTORS = {
    [UART0_INTERRUPT] = on_uart,
    [TIMER1_INTERRUPT] = on_timer,
};
