/* Takes an application from the ROM's hand-over to main. */
#include "rasura/bytes.h"

extern uint8_t app_data_image[], app_data_start[], app_data_end[];
extern uint8_t app_bss_start[], app_bss_end[], app_stack_top[];

int main(void);
void app_reset(void);

static void halt(void)
{
    for (;;) {
        __asm__ volatile("wfi");
    }
}

void board_nmi(void) __attribute__((weak, alias("halt")));

void app_reset(void)
{
    rasura_copy(app_data_start, app_data_image,
                (uintptr_t)app_data_end - (uintptr_t)app_data_start);
    rasura_wipe(app_bss_start, (uintptr_t)app_bss_end - (uintptr_t)app_bss_start);
    (void)main();
    halt();
}

static const struct {
    uint8_t *stack;
    void (*handlers[3])(void); /* reset, NMI, hard fault */
} vectors
    __attribute__((used, section(".vectors"))) = {app_stack_top, {app_reset, board_nmi, halt}};
