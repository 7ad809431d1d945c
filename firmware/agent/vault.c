#include "agent.h"
#include "gate.h"
#include "harvest.h"
#include "rasura/bytes.h"

#if BOARD_HAS_CALLABLE_ROM
rasura_status rasura_rom_vault(const void *context, rasura_vault_request request,
                               rasura_vault_state *state)
{
    rasura_vault_call call = {
        {RASURA_MESSAGE_VAULT, RASURA_MESSAGE_VERSION}, (uint8_t)request, *state};
    rasura_message message = {(uint8_t *)&call, sizeof call, sizeof call};
    (void)context;
    /* A save that the failing supply starts must not find the ROM busy with this one. */
    const uint32_t mask = app_mask_interrupts(UINT32_MAX);
    rasura_status status = rasura_rom_call(&message);
    (void)app_mask_interrupts(mask);
    rasura_copy(state, &call.state, sizeof *state);
    rasura_wipe(&call, sizeof call);
    return status;
}
#else
/* Flash can be put back, but the count of boots cannot, so a link's epoch never repeats. */
static rasura_status borrow_epoch(rasura_vault_state *state)
{
    rasura_link_grant grant = {.tag = {RASURA_MESSAGE_LINK_KEY, RASURA_MESSAGE_VERSION}};
    rasura_message request = {(uint8_t *)&grant, sizeof grant.tag, sizeof grant};
    const rasura_status status = rasura_rom_call(&request);
    rasura_copy(state->epoch, grant.epoch, sizeof state->epoch);
    rasura_wipe(&grant, sizeof grant);
    return status;
}

rasura_status rasura_rom_vault(const void *context, rasura_vault_request request,
                               rasura_vault_state *state)
{
    const rasura_handover *block = (const rasura_handover *)ROM_HANDOVER_ADDRESS;
    const rasura_vault_store store = {
        .journal = context,
        .install_id = block->claims.evidence.install_id,
        .provisioned_key =
            request == RASURA_VAULT_BEFORE ? block->before_checkpoint_key : block->checkpoint_key,
        .before_id = block->before_id,
        .is_on_trial = block->brief.trial == RASURA_TRIAL_RUNNING,
    };
    rasura_status status = context ? RASURA_ERROR_NO_KEY : RASURA_ERROR_UNSUPPORTED;
    /* Without an install before, its key is zeros, under which anyone could seal a save. */
    if (context && block->has_keys &&
        (request != RASURA_VAULT_BEFORE || !rasura_all(block->before_id, 0, RASURA_ID_BYTES))) {
        status = rasura_vault_in_journal(&store, request, state);
    }
    if (status == RASURA_OK && !store.journal->port->random) {
        state->trusted = RASURA_VAULT_TRUSTED_EPOCH;
        status = request == RASURA_VAULT_NEW_EPOCH ? borrow_epoch(state) : RASURA_OK;
    }
    if (status != RASURA_OK) {
        rasura_wipe(state, sizeof *state);
    }
    return status;
}
#endif
