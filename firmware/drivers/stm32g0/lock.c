/* What makes securable memory a latch: the option bytes that ST's own secure boot checks at each
 * start (X-CUBE-SBSFU, sfu_low_level_security.c). leave.S sets the latch itself. */
#include "board.h"
#include "drivers.h"
#include "flash.h"
#include "rasura/bytes.h"
#include "registers.h"

#define ROM_PAGES (BOARD_ROM_LENGTH / BOARD_PAGE_BYTES)
#define HIDDEN_BYTES (BOARD_ROM_LENGTH + BOARD_IDENTITY_LENGTH + BOARD_TRUSTED_LENGTH)
#define HIDDEN_PAGES (HIDDEN_BYTES / BOARD_PAGE_BYTES)
#define WRP_OF_ROM IN(FLASH_WRP1AR_WRP1A_END, ROM_PAGES - 1)

#if BOARD_HAS_CALLABLE_ROM || BOARD_LOCKS_SLOT
#error "these drivers are for a latch that does not lock the slot"
#endif
#if BOARD_ROM_ADDRESS != FLASH_START ||                                                            \
    BOARD_IDENTITY_ADDRESS + BOARD_IDENTITY_LENGTH > FLASH_START + HIDDEN_BYTES ||                 \
    BOARD_TRUSTED_ADDRESS + BOARD_TRUSTED_LENGTH > FLASH_START + HIDDEN_BYTES
#error "the securable area starts at page 0: put rom, identity and trusted there, with no gap"
#endif
/* With wrong values frozen, a chip would be lost. */
#if BOARD_PROBE_SEC_SIZE != HIDDEN_PAGES
#error "in board.toml, probe.setup.sec_size must be the pages of rom, identity and trusted"
#endif
#if BOARD_PROBE_WRP_A != WRP_OF_ROM
#error "in board.toml, probe.locks.wrp_a must be the ROM's last page, times 0x10000"
#endif

enum {
    RDP_LEVEL_2 = 0xcc
};

void board_factory_id(uint8_t out[16])
{
    rasura_wipe(out, 16);
    for (size_t n = 0; n < 3; n++) {
        rasura_store_le32(out + 4 * n, UID(n));
    }
}

static int hides_its_pages(void)
{
    return (FLASH_SECR & FLASH_SECR_SEC_SIZE) == HIDDEN_PAGES;
}

/* Below level 2 an application can rewrite the option bytes (RM0444, 3.5.1). Without BOOT_LOCK it
 * can have the next reset start ST's boot loader, with the latch open (3.3.2, the EMPTY bit). */
uint8_t board_exposure(void)
{
    unsigned open = 0;
    if ((FLASH_OPTR & FLASH_OPTR_RDP) != RDP_LEVEL_2) {
        open |= RASURA_EXPOSED_DEBUG_PORT | RASURA_EXPOSED_OPTION_BYTES;
    }
    if (!(FLASH_SECR & FLASH_SECR_BOOT_LOCK)) {
        open |= RASURA_EXPOSED_OPTION_BYTES;
    }
    if ((FLASH_WRP1AR & (FLASH_WRP1AR_WRP1A_STRT | FLASH_WRP1AR_WRP1A_END)) != WRP_OF_ROM ||
        !hides_its_pages()) {
        open |= RASURA_EXPOSED_ROM;
    }
    return (uint8_t)open;
}

rasura_status board_lock(void)
{
    return hides_its_pages() ? stm32g0_open_flash() : RASURA_ERROR_HARDWARE;
}
