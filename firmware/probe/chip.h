/* What the probe application tries that depends on the chip. A file here is named for its drivers,
 * and a board's own is its probe.c. Each is RASURA_ERROR_UNSUPPORTED by default. */
#ifndef RASURA_PROBE_CHIP_H
#define RASURA_PROBE_CHIP_H

#include "rasura/status.h"

/* Has DMA fetch the word at `address`, into `word` or straight onto the line. */
rasura_status probe_dma_read(uint32_t *word, uintptr_t address);

/* Has DMA store anything at `address`, and at most 16 bytes. */
rasura_status probe_dma_write(uintptr_t address);

/* Tries the switch by which RAM loses power. `word` stays 0 unless it is within reach. */
rasura_status probe_ram_power(uint32_t *word);

/* Does all that an application can to take the ROM's locks off. */
rasura_status probe_unlock(void);

/* Erase the chip's lasting settings, and the whole chip. */
rasura_status probe_erase_settings(void);
rasura_status probe_erase_all(void);

#endif
