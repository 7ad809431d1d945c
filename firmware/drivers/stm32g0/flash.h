/* The flash's part of a port. With `board_nmi` among its vectors, any application can use it. */
#ifndef RASURA_STM32G0_FLASH_H
#define RASURA_STM32G0_FLASH_H

#include "rasura/status.h"

rasura_status stm32g0_try_read(void *context, uint8_t *out, const uint8_t *flash, size_t length);
rasura_status stm32g0_erase(void *context, uint8_t *page);
rasura_status stm32g0_program(void *context, uint8_t *flash, const uint8_t *data, size_t length);

/* Makes FLASH_CR writable, and clears old errors. */
RASURA_MUST_CHECK rasura_status stm32g0_open_flash(void);

#endif
