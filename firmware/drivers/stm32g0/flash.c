/* The flash of an STM32G0, by the steps of ST's stm32g0xx_hal_flash.c. RM0444 is its manual. */
#include "flash.h"

#include "board.h"
#include "drivers.h"
#include "rasura/bytes.h"
#include "registers.h"

enum {
    UNIT_BYTES = 8
};

/* In ecc.S. Returns 0 if an ECC error cut it short. */
int stm32g0_copy(uint8_t *out, const uint8_t *flash, size_t length);

/* A damaged word that is still buffered could be read again with no error (RM0444, 3.3.3). */
static void flush_cache(void)
{
    const uint32_t before = FLASH_ACR;
    FLASH_ACR = before & ~FLASH_ACR_ICEN;
    FLASH_ACR = (before & ~FLASH_ACR_ICEN) | FLASH_ACR_ICRST;
    FLASH_ACR = before & ~FLASH_ACR_ICEN;
    FLASH_ACR = before;
}

rasura_status stm32g0_try_read(void *context, uint8_t *out, const uint8_t *flash, size_t length)
{
    (void)context;
    if (length && !stm32g0_copy(out, flash, length)) {
        flush_cache();
        return RASURA_ERROR_HARDWARE;
    }
    return RASURA_OK;
}

rasura_status stm32g0_open_flash(void)
{
    /* A stray store to flash leaves this set, and a write to FLASH_CR would then fault. */
    if (FLASH_SR & FLASH_SR_CFGBSY) {
        return RASURA_ERROR_HARDWARE;
    }
    if (FLASH_CR & FLASH_CR_LOCK) {
        FLASH_KEYR = 0x45670123;
        FLASH_KEYR = 0xcdef89ab;
    }
    FLASH_SR = FLASH_ERRORS;
    return FLASH_CR & FLASH_CR_LOCK ? RASURA_ERROR_HARDWARE : RASURA_OK;
}

static rasura_status finish(void)
{
    uint32_t status;
    __asm__ volatile("dsb" : : : "memory");
    do {
        status = FLASH_SR;
    } while (status & FLASH_SR_CFGBSY);
    return status & FLASH_ERRORS ? RASURA_ERROR_HARDWARE : RASURA_OK;
}

static rasura_status close_flash(rasura_status status)
{
    FLASH_CR = FLASH_CR_LOCK;
#ifdef RASURA_ROM /* an application's watchdog is its own affair */
    board_feed_watchdog();
#endif
    return status;
}

static rasura_status check_unit(const uint8_t *flash, uint32_t low, uint32_t high)
{
    uint32_t found[2];
    const int holds = stm32g0_try_read(NULL, (uint8_t *)found, flash, sizeof found) == RASURA_OK &&
                      found[0] == low && found[1] == high;
    return holds ? RASURA_OK : RASURA_ERROR_HARDWARE;
}

// NOLINTNEXTLINE(readability-non-const-parameter): the controller writes it
rasura_status stm32g0_erase(void *context, uint8_t *page)
{
    (void)context;
    const uint32_t number = ((uintptr_t)page - FLASH_START) / BOARD_PAGE_BYTES;
    if (number > FLASH_CR_PNB / IN(FLASH_CR_PNB, 1) || stm32g0_open_flash() != RASURA_OK) {
        return RASURA_ERROR_HARDWARE;
    }
    FLASH_CR = FLASH_CR_PER | IN(FLASH_CR_PNB, number);
    FLASH_CR |= FLASH_CR_STRT;
    rasura_status status = finish();
    flush_cache();
    for (size_t at = 0; at < BOARD_PAGE_BYTES && status == RASURA_OK; at += UNIT_BYTES) {
        status = check_unit(page + at, UINT32_MAX, UINT32_MAX);
    }
    return close_flash(status);
}

/* Ones are not programmed: they would look erased, but their check bits would refuse any write. */
static rasura_status program_unit(uint8_t *flash, const uint8_t *data)
{
    const uint32_t low = rasura_load_le32(data), high = rasura_load_le32(data + 4);
    if ((low & high) != UINT32_MAX) {
        volatile uint32_t *const words = (volatile uint32_t *)(void *)flash;
        words[0] = low;
        __asm__ volatile("isb" : : : "memory");
        words[1] = high;
        if (finish() != RASURA_OK) {
            return RASURA_ERROR_HARDWARE;
        }
    }
    return check_unit(flash, low, high);
}

rasura_status stm32g0_program(void *context, uint8_t *flash, const uint8_t *data, size_t length)
{
    (void)context;
    rasura_status status = stm32g0_open_flash();
    if (status != RASURA_OK) {
        return status;
    }
    FLASH_CR = FLASH_CR_PG;
    for (size_t at = 0; at < length && status == RASURA_OK; at += UNIT_BYTES) {
        status = program_unit(flash + at, data + at);
    }
    return close_flash(status);
}
