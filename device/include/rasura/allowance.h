/* Bounds the wear that an application can cause in a ROM's journal, so that malware cannot use up
 * what a restore needs. It is counted in what wears flash: erasures of the journal's sectors. */
#ifndef RASURA_ALLOWANCE_H
#define RASURA_ALLOWANCE_H

#include "rasura/install.h"
#include "rasura/vault.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Allows three quarters of what is left of `rated_erases`, and at least a sixteenth of them. */
RASURA_MUST_CHECK rasura_status rasura_allowance_renew(const rasura_journal *journal,
                                                       uint32_t rated_erases);

/* Returns how many erasures are still allowed. */
uint32_t rasura_allowance_left(const rasura_journal *journal);

/* A ROM's vault, and the ids that it points to. */
typedef struct rasura_rom_store {
    rasura_vault_store store;
    rasura_installation current;
    uint8_t before_id[RASURA_ID_BYTES];
} rasura_rom_store;

void rasura_rom_store_open(rasura_rom_store *out, const rasura_device *device);

/* `rasura_vault_in_journal`, but once the allowance is spent it only reads, and else says SPACE. */
RASURA_MUST_CHECK rasura_status rasura_vault_within_allowance(const void *store,
                                                              rasura_vault_request request,
                                                              rasura_vault_state *state);

#ifdef __cplusplus
}
#endif

#endif
