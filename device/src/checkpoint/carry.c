/* Reads the save of an earlier install, with its key and its layout. */
#include "checkpoint/format.h"

rasura_start rasura_checkpoint_carry(const rasura_checkpoint *checkpoint, uint32_t version,
                                     const rasura_saved_region *regions, size_t region_count)
{
    rasura_checkpoint_config config;
    rasura_checkpoint before;
    rasura_copy(&config, checkpoint->config, sizeof config);
    config.version = version;
    config.regions = regions;
    config.region_count = region_count;
    if (!checkpoint->is_open || !checkpoint->vault.mark.reinstalled) {
        return RASURA_START_NOTHING_SAVED;
    }
    if (!version || rasura_checkpoint_lay_out(&before, &config) != RASURA_OK) {
        return RASURA_START_OTHER_LAYOUT;
    }
    /* The first ROM takes this request for NEW_EPOCH: it stores this mark, and gives no other. */
    rasura_copy(&before.vault.mark, &checkpoint->vault.mark, sizeof before.vault.mark);
    const rasura_start start =
        config.vault(config.vault_context, RASURA_VAULT_BEFORE, &before.vault) == RASURA_OK
            ? rasura_checkpoint_restore(&before)
            : RASURA_START_REINSTALLED;
    rasura_wipe(&before, sizeof before);
    return start;
}
