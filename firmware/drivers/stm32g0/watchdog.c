/* The independent watchdog, by the steps of ST's stm32g0xx_hal_iwdg.c. Only a reset stops it. */
#include "drivers.h"
#include "registers.h"

enum {
    START = 0xcccc,
    ALLOW_WRITES = 0x5555,
    RELOAD = 0xaaaa,
    DIVIDE_BY_256 = 6,
    COUNTS_A_SECOND = 32000 / 256,
    LONGEST_SECONDS = IWDG_RLR_RL / COUNTS_A_SECOND
};

void board_feed_watchdog(void)
{
    IWDG_KR = RELOAD;
}

void board_arm_watchdog(uint32_t seconds)
{
    IWDG_KR = START;
    IWDG_KR = ALLOW_WRITES;
    IWDG_PR = DIVIDE_BY_256;
    IWDG_RLR = COUNTS_A_SECOND * (seconds < LONGEST_SECONDS ? seconds : LONGEST_SECONDS);
    while (IWDG_SR) {
    }
    board_feed_watchdog();
}
