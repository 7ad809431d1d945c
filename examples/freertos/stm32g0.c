/* The Nucleo-G071RB: 64 MHz from the PLL, USART2, and TIM2 as the clock that times the steps. */
#include "thermostat.h"

#define REGISTER(address) (*(volatile uint32_t *)(address))
#define FIELD(bit, width) (((1U << (width)) - 1) << (bit))

#define TIM2_CR1 REGISTER(0x40000000)
#define TIM2_EGR REGISTER(0x40000014)
#define TIM2_CNT REGISTER(0x40000024)
#define TIM2_PSC REGISTER(0x40000028)

#define USART2_CR1 REGISTER(0x40004400)
#define USART2_CR1_UE FIELD(0, 1)
#define USART2_CR1_RE FIELD(2, 1)
#define USART2_CR1_TE FIELD(3, 1)
#define USART2_CR1_RXNEIE FIELD(5, 1)
#define USART2_CR1_TCIE FIELD(6, 1)
#define USART2_CR1_FIFOEN FIELD(29, 1)
#define USART2_BRR REGISTER(0x4000440c)
#define USART2_ISR REGISTER(0x4000441c)
#define USART2_ISR_RXNE FIELD(5, 1)
#define USART2_ISR_TC FIELD(6, 1)
#define USART2_ICR REGISTER(0x40004420)
#define USART2_ICR_ORECF FIELD(3, 1)
#define USART2_ICR_TCCF FIELD(6, 1)
#define USART2_RDR REGISTER(0x40004424)
#define USART2_TDR REGISTER(0x40004428)

#define RCC_CR REGISTER(0x40021000)
#define RCC_CR_PLLON FIELD(24, 1)
#define RCC_CR_PLLRDY FIELD(25, 1)
#define RCC_CFGR REGISTER(0x40021008)
#define RCC_CFGR_SWS FIELD(3, 3)
#define RCC_PLLSYSCFGR REGISTER(0x4002100c)
#define RCC_IOPENR REGISTER(0x40021034)
#define RCC_IOPENR_IOPAEN FIELD(0, 1)
#define RCC_APBENR1 REGISTER(0x4002103c)
#define RCC_APBENR1_TIM2EN FIELD(0, 1)
#define RCC_APBENR1_USART2EN FIELD(17, 1)
#define FLASH_ACR REGISTER(0x40022000)

#define GPIOA_MODER REGISTER(0x50000000)
#define GPIOA_PUPDR REGISTER(0x5000000c)
#define GPIOA_AFRL REGISTER(0x50000020)

enum {
    USART2_INTERRUPT = 28,
    TWO_WAIT_STATES = 2,
    HSI_TIMES_8_OVER_2 = 0x30000802,
    FROM_PLL = 2
};

const uint32_t chip_counts_a_microsecond = 1;

void chip_start(void)
{
    FLASH_ACR |= TWO_WAIT_STATES;
    RCC_PLLSYSCFGR = HSI_TIMES_8_OVER_2;
    RCC_CR |= RCC_CR_PLLON;
    while (!(RCC_CR & RCC_CR_PLLRDY)) {
    }
    RCC_IOPENR |= RCC_IOPENR_IOPAEN;
    RCC_APBENR1 |= RCC_APBENR1_TIM2EN | RCC_APBENR1_USART2EN;
    RCC_CFGR = FROM_PLL;
    while (!(RCC_CFGR & RCC_CFGR_SWS)) {
    }
    TIM2_PSC = configCPU_CLOCK_HZ / 1000000 - 1;
    TIM2_EGR = 1; /* loads the divider */
    TIM2_CR1 = 1;
}

void chip_start_uart(void)
{
    GPIOA_PUPDR |= 0x50; /* PA2 and PA3: pulled up, and in their first alternate function */
    GPIOA_AFRL |= 0x1100;
    GPIOA_MODER = (GPIOA_MODER & ~0xf0U) | 0xa0;
    USART2_BRR = configCPU_CLOCK_HZ / BOARD_BAUD;
    USART2_CR1 = USART2_CR1_FIFOEN | USART2_CR1_RXNEIE | USART2_CR1_TE | USART2_CR1_RE;
    USART2_CR1 |= USART2_CR1_UE;
    USART2_ICR = USART2_ICR_TCCF;
    USART2_CR1 |= USART2_CR1_TCIE;
    enable_interrupt(USART2_INTERRUPT, configMAX_SYSCALL_INTERRUPT_PRIORITY);
}

void chip_transmit(uint8_t byte)
{
    USART2_TDR = byte;
}

static void on_uart(void)
{
    while (USART2_ISR & USART2_ISR_RXNE) {
        line_on_received((uint8_t)USART2_RDR);
    }
    const uint32_t sent = USART2_ISR & USART2_ISR_TC;
    USART2_ICR = USART2_ICR_ORECF | (sent ? USART2_ICR_TCCF : 0);
    if (sent) {
        line_on_sent();
    }
}

uint32_t chip_count(void)
{
    return TIM2_CNT;
}

void vApplicationIdleHook(void)
{
    __asm__ volatile("wfi");
}

static handler *const interrupts[] INTERRUPT_VECTORS = {
    [USART2_INTERRUPT] = on_uart,
};
