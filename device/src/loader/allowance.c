/* The record is the number of erasures at which the allowance ends. */
#include "rasura/allowance.h"

#include "base/bound.h"
#include "base/internal.h"
#include "update.h"

rasura_status rasura_allowance_renew(const rasura_journal *journal, uint32_t rated_erases)
{
    const uint32_t erases = rasura_journal_erases(journal);
    const uint32_t share = erases < rated_erases ? (rated_erases - erases) / 4 * 3 : 0;
    const uint32_t least = rated_erases / 16 + 1;
    uint8_t end[4];
    store_le32(end, erases + (share > least ? share : least));
    return rasura_journal_write(journal, RASURA_RECORD_ALLOWANCE, end, sizeof end);
}

uint32_t rasura_allowance_left(const rasura_journal *journal)
{
    const uint32_t erases = rasura_journal_erases(journal);
    uint8_t end[4];
    RASURA_IGNORE(rasura_journal_read(end, sizeof end, journal, RASURA_RECORD_ALLOWANCE));
    return load_le32(end) > erases ? load_le32(end) - erases : 0;
}

void rasura_rom_store_open(rasura_rom_store *out, const rasura_device *device)
{
    rasura_wipe(&out->store, sizeof out->store);
    rasura_install_current(&out->current, device);
    out->store.journal = &device->journal;
    out->store.install_id = out->current.release.install_id;
    if (RASURA_STAGES) {
        rasura_plan plan;
        rasura_state state;
        rasura_state_read(&state, device);
        RASURA_IGNORE(
            rasura_journal_read(&plan, sizeof plan, &device->journal, RASURA_RECORD_UPDATE));
        if (rasura_plan_led_to(&plan, &out->current)) {
            rasura_copy(out->before_id, plan.old.release.install_id, sizeof out->before_id);
            out->store.before_id = out->before_id;
            out->store.is_on_trial = state.phase == PHASE_TRIAL;
        }
    }
}

rasura_status rasura_vault_within_allowance(const void *store, rasura_vault_request request,
                                            rasura_vault_state *state)
{
    if (request != RASURA_VAULT_READ &&
        !rasura_allowance_left(JOURNAL_OF((const rasura_vault_store *)store))) {
        rasura_wipe(state, sizeof *state);
        return RASURA_ERROR_SPACE;
    }
    return rasura_vault_in_journal(store, request, state);
}
