/* For drivers that leave out what their chip lacks.
 * Where the slot's lock is the drivers' to set, no application starts unless they have one.
 * A latch does not link without a factory id. */
#include "board.h"
#include "drivers.h"

#define DEFAULT __attribute__((weak))

DEFAULT void board_feed_watchdog(void)
{
}

DEFAULT void board_arm_watchdog(uint32_t seconds)
{
    (void)seconds;
}

DEFAULT int board_has_baud(uint32_t baud)
{
    (void)baud;
    return 0;
}

DEFAULT void board_set_baud(uint32_t baud)
{
    (void)baud;
}

DEFAULT uint8_t board_exposure(void)
{
    return BOARD_HAS_GUARD || BOARD_HAS_SECURE_WORLD ? 0 : RASURA_EXPOSED_ROM;
}

DEFAULT rasura_status board_lock(void)
{
    return BOARD_HAS_CALLABLE_ROM && !BOARD_HAS_SECURE_WORLD ? RASURA_OK : RASURA_ERROR_UNSUPPORTED;
}
