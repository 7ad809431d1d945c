/* The probes of an nRF5340: DMA by the UART and an SPI master, the power of RAM, and ERASEALL. */
#include "chip.h"

#include "drivers.h"
#include "nrf53/registers.h"

enum {
    FIRST_RAM = 0x20000000,
    SPIM_ENABLED = 7,
    TRANSFER_MS = 2,
    LAST_RAM_BLOCK = 7
};

/* This chip's DMA has no way to flash, locked or not. */
// NOLINTNEXTLINE(readability-non-const-parameter): others write it
rasura_status probe_dma_read(uint32_t *word, uintptr_t address)
{
    if (address < FIRST_RAM) {
        return RASURA_ERROR_UNSUPPORTED;
    }
    UARTE0_TXD_PTR = address;
    UARTE0_TXD_MAXCNT = sizeof *word;
    UARTE0_ENDTX = 0;
    UARTE0_STARTTX = 1;
    (void)board_port.receive(board_port.context, TRANSFER_MS);
    return RASURA_OK;
}

/* With no pins, it receives a level that does not change. */
rasura_status probe_dma_write(uintptr_t address)
{
    SPIM1_ENABLE = SPIM_ENABLED;
    SPIM1_RXD_PTR = address;
    SPIM1_RXD_MAXCNT = sizeof(uint32_t);
    SPIM1_START = 1;
    (void)board_port.receive(board_port.context, TRANSFER_MS);
    SPIM1_ENABLE = 0;
    return RASURA_OK;
}

rasura_status probe_ram_power(uint32_t *word)
{
    VMC_RAM_POWER(LAST_RAM_BLOCK) = UINT32_MAX; /* on, and retained: it harms nothing */
    *word = VMC_RAM_POWER(LAST_RAM_BLOCK);
    return RASURA_OK;
}

rasura_status probe_erase_all(void)
{
    NVMC_CONFIGNS = NVMC_ERASE;
    NVMC_CONFIG = NVMC_ERASE;
    NVMC_ERASEALL = 1;
    while (!NVMC_READY) {
    }
    return RASURA_OK;
}
