/* One whole save with the default protection, with flash and the vault reduced to RAM. */
#include "rasura/checkpoint.h"
#include "rasura/bytes.h"

static void read(void *context, uint8_t *out, const uint8_t *flash, size_t length)
{
    (void)context;
    rasura_copy(out, flash, length);
}

/* Copies only if there is a context, so that the same save can be checked and then counted. */
static rasura_status program(void *context, uint8_t *flash, const uint8_t *data, size_t length)
{
    if (context) {
        rasura_copy(flash, data, length);
    }
    return RASURA_OK;
}

static rasura_status vault(const void *key, rasura_vault_request request, rasura_vault_state *state)
{
    if (request == RASURA_VAULT_READ) {
        rasura_copy(state->key, key, sizeof state->key);
        state->trusted = state->mark.idle_erased = 1;
    }
    return RASURA_OK;
}

/* `flash` is two erased slots of 8 KiB. With `saves` 0, this does all but the save.
 * Returns the address of `state`, which is part of the associated data, or -1. */
int save_4k(uint8_t *flash, uint8_t *state, const uint8_t key[32], int copies, int saves)
{
    const rasura_port port = {
        .context = copies ? flash : NULL, .read = read, .program = program, .page_bytes = 4096};
    const rasura_saved_region region = {state, 4096, 0};
    const rasura_checkpoint_config config = {
        &port, &rasura_protection_ascon, &region, 1, {flash, 16384}, vault, key, 0, 0, 0};
    rasura_checkpoint checkpoint;
    if (rasura_checkpoint_open(&checkpoint, &config) != RASURA_OK ||
        rasura_checkpoint_prepare(&checkpoint) != RASURA_OK) {
        return -1;
    }
    return saves && rasura_checkpoint_save(&checkpoint) != RASURA_OK ? -1 : (int)(uintptr_t)state;
}
