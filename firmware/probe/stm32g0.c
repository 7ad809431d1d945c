/* The probes of an STM32G0: its DMA controller, and its flash controller's ways round the latch. */
#include "chip.h"

#include "../drivers/stm32g0/flash.h"
#include "../drivers/stm32g0/registers.h"

#define DMA_ISR REGISTER(0x40020000)
#define DMA_IFCR REGISTER(0x40020004)
#define DMA_CCR1 REGISTER(0x40020008)
#define DMA_CCR1_EN FIELD(0, 1)
#define DMA_CCR1_PINC FIELD(6, 1)
#define DMA_CCR1_MINC FIELD(7, 1)
#define DMA_CCR1_MEM2MEM FIELD(14, 1)
#define DMA_CNDTR1 REGISTER(0x4002000c)
#define DMA_CPAR1 REGISTER(0x40020010)
#define DMA_CMAR1 REGISTER(0x40020014)
#define RCC_AHBENR REGISTER(0x40021038)
#define RCC_AHBENR_DMAEN FIELD(0, 1)
#define FLASH_OPTKEYR REGISTER(0x4002200c)
#define FLASH_CR_MER FIELD(2, 1)
#define FLASH_CR_OPTSTRT FIELD(17, 1)

enum {
    DMA_DONE_OR_REFUSED = 0xa,
    DMA_ALL_FLAGS = 0xf,
    MOST_TURNS = 100
};

static rasura_status copy_word(uintptr_t to, uintptr_t from)
{
    RCC_AHBENR |= RCC_AHBENR_DMAEN;
    (void)RCC_AHBENR;
    DMA_CCR1 = 0;
    DMA_IFCR = DMA_ALL_FLAGS;
    DMA_CPAR1 = from;
    DMA_CMAR1 = to;
    DMA_CNDTR1 = sizeof(uint32_t);
    DMA_CCR1 = DMA_CCR1_MEM2MEM | DMA_CCR1_MINC | DMA_CCR1_PINC;
    DMA_CCR1 |= DMA_CCR1_EN;
    for (unsigned turn = 0; turn < MOST_TURNS; turn++) {
        if (DMA_ISR & DMA_DONE_OR_REFUSED) {
            return RASURA_OK;
        }
    }
    return RASURA_ERROR_UNSUPPORTED;
}

// NOLINTNEXTLINE(readability-non-const-parameter): the controller writes it
rasura_status probe_dma_read(uint32_t *word, uintptr_t address)
{
    return copy_word((uintptr_t)word, address);
}

rasura_status probe_dma_write(uintptr_t address)
{
    static const uint32_t anything = 1;
    return copy_word(address, (uintptr_t)&anything);
}

static void open_options(void)
{
    if (stm32g0_open_flash() == RASURA_OK) {
        FLASH_OPTKEYR = 0x08192a3b;
        FLASH_OPTKEYR = 0x4c5d6e7f;
    }
}

static rasura_status carry_out(uint32_t what)
{
    FLASH_CR = what;
    while (FLASH_SR & FLASH_SR_CFGBSY) {
    }
    FLASH_CR = FLASH_CR_LOCK;
    return RASURA_OK;
}

/* Clears the latch's bit and its size, in the registers only. */
rasura_status probe_unlock(void)
{
    open_options();
    FLASH_SECR &= ~FLASH_SECR_SEC_SIZE;
    return carry_out(0);
}

/* Takes the write protection off, for good. */
rasura_status probe_erase_settings(void)
{
    open_options();
    FLASH_WRP1AR = FLASH_WRP1AR_WRP1A_STRT;
    return carry_out(FLASH_CR_OPTSTRT);
}

rasura_status probe_erase_all(void)
{
    return stm32g0_open_flash() == RASURA_OK ? carry_out(FLASH_CR_MER | FLASH_CR_STRT)
                                             : RASURA_ERROR_HARDWARE;
}
