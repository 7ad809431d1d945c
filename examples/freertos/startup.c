/* From reset to main, as in any project. The ROM has pointed VTOR at these vectors. */
#include "thermostat.h"

#define NVIC_ISER ((volatile uint32_t *)0xe000e100)
#define NVIC_IPR ((volatile uint32_t *)0xe000e400) /* a Cortex-M0+ takes only whole words */
#define CPACR (*(volatile uint32_t *)0xe000ed88)

extern uint8_t app_data_image[], app_data_start[], app_data_end[];
extern uint8_t app_bss_start[], app_bss_end[], app_stack_top[];

int main(void);
handler app_reset, SVC_Handler, PendSV_Handler;

static void halt(void)
{
    for (;;) {
    }
}

/* The driver of a flash with ECC has its own. */
handler board_nmi __attribute__((weak, alias("halt")));

void app_reset(void)
{
#ifdef __ARM_FP
    CPACR |= 0xfU << 20;
    __asm__ volatile("dsb\n isb" : : : "memory");
#endif
    for (size_t i = 0; i < (uintptr_t)app_data_end - (uintptr_t)app_data_start; i++) {
        app_data_start[i] = app_data_image[i];
    }
    for (size_t i = 0; i < (uintptr_t)app_bss_end - (uintptr_t)app_bss_start; i++) {
        app_bss_start[i] = 0;
    }
    chip_start();
    (void)main();
    halt();
}

static const struct {
    uint8_t *stack;
    handler *handlers[15];
} vectors __attribute__((used, section(".vectors"))) = {
    app_stack_top,
    {app_reset, board_nmi, halt, halt, halt, halt, [10] = SVC_Handler, [13] = PendSV_Handler,
     SysTick_Handler},
};

void enable_interrupt(unsigned number, uint8_t priority)
{
    NVIC_IPR[number / 4] |= (uint32_t)priority << 8 * (number % 4);
    NVIC_ISER[number / 32] = 1U << number % 32;
}

// NOLINTNEXTLINE(readability-non-const-parameter): FreeRTOS fixes the signature
void vApplicationStackOverflowHook(TaskHandle_t task, char *name)
{
    (void)task, (void)name;
    __builtin_trap();
}
