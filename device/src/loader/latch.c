/* A boot behind a latch: it is counted, and ends with the application's keys. */
#include "base/internal.h"
#include "counter.h"
#include "update.h"

enum {
    AWAITED_VISIT_MS = 2000
};

/* The number must be in flash before any key that depends on it is out. */
static rasura_status count_boot(const rasura_loader *loader, rasura_condition *condition)
{
    const uint32_t number = load_le32(condition->boot_number);
    if (load_le32(condition->boots_left) == 0) {
        return RASURA_ERROR_SPACE;
    }
    RASURA_TRY(rasura_counter_advance(loader->device->port, loader->boot_counter));
    rasura_loader_condition(condition, loader);
    return load_le32(condition->boot_number) > number ? RASURA_OK : RASURA_ERROR_HARDWARE;
}

static void brief_agent(rasura_handover *block, const rasura_loader *loader,
                        const rasura_installation *current, const uint8_t seed[RASURA_KEY_BYTES])
{
    rasura_update update;
    rasura_update_load(&update, loader);
    rasura_update_brief(&block->brief, &update, current, seed);
    const rasura_release *old = &update.plan.old.release;
    if (rasura_plan_led_to(&update.plan, current) && load_le32(old->size)) {
        rasura_copy(block->before_id, old->install_id, sizeof block->before_id);
        rasura_key_derive_for(block->before_checkpoint_key, seed, RASURA_LABEL_CHECKPOINT_KEY,
                              old->install_id, RASURA_ID_BYTES);
    }
}

static void give_keys(rasura_handover *block, const rasura_loader *loader,
                      const rasura_installation *current)
{
    const rasura_device *device = loader->device;
    const uint8_t *install_id = block->claims.evidence.install_id;
    uint8_t seed[RASURA_KEY_BYTES];
    uint8_t parent[RASURA_KEY_BYTES];
    if (rasura_device_seed(seed, device) != RASURA_OK) {
        return;
    }
    rasura_key_derive(parent, seed, RASURA_LABEL_MAC, 0);
    rasura_boot_key(block->boot_key, parent, &block->claims);
    store_le32(block->link_address,
               rasura_install_link_key(block->link_key, seed, device, current));
    rasura_key_derive_for(block->checkpoint_key, seed, RASURA_LABEL_CHECKPOINT_KEY, install_id,
                          RASURA_ID_BYTES);
    if (STAGES(loader)) {
        brief_agent(block, loader, current, seed);
    }
    block->has_keys = 1;
    rasura_wipe(seed, sizeof seed);
    rasura_wipe(parent, sizeof parent);
}

/* Not inlined, so that its locals are not on the stack while an erasure fills most of that. */
RASURA_NOINLINE static void hand_over(rasura_handover *block, const rasura_loader *loader,
                                      const uint8_t restart_nonce[RASURA_NONCE_BYTES])
{
    rasura_boot_claims *claims = &block->claims;
    rasura_session session;
    rasura_installation current;
    rasura_wipe(block, sizeof *block);
    rasura_session_open(&session, loader, RASURA_LISTENER_AGENT);
    rasura_session_hello(&block->hello, &session);

    /* The slot has just been found to hash to this digest, and only the ROM has run since. */
    rasura_install_current(&current, loader->device);
    rasura_copy(claims->evidence.measurement, current.release.digest,
                sizeof current.release.digest);
    rasura_copy(claims->evidence.install_id, current.release.install_id,
                sizeof current.release.install_id);
    rasura_copy(claims->restart_nonce, restart_nonce, sizeof claims->restart_nonce);
    rasura_loader_condition(&claims->condition, loader);
    if (load_le32(current.release.size) && count_boot(loader, &claims->condition) == RASURA_OK) {
        give_keys(block, loader, &current);
    }
    store_le32(block->ready, RASURA_HANDOVER_READY);
}

void rasura_loader_boot_latched(const rasura_loader *loader, rasura_handover *block)
{
    rasura_restart_note note;
    rasura_copy(&note, &block->note, sizeof note);
    rasura_wipe(block, sizeof *block); /* so that no note serves two boots */
    if (load_le32(note.asked) != RASURA_RESTART_ASKED) {
        rasura_wipe(&note, sizeof note);
    }
    rasura_loader_boot(loader,
                       note.flags & RASURA_RESTART_FOR_VISIT ? AWAITED_VISIT_MS : loader->knock_ms);
    hand_over(block, loader, note.nonce);
}
