/* Saves and restores the application's checkpoint in secure memory. Every argument is the
 * attacker's. */
#include "secure.h"

#include "base/internal.h"
#include "board.h"
#include "rasura/allowance.h"
#include "rasura/messages.h"
#include "secure_checkpoint.h"

static rasura_status carry_out(rasura_secure_call *call, rasura_checkpoint *checkpoint)
{
    switch (call->request) {
    case RASURA_SECURE_SAVE:
        return rasura_checkpoint_save(checkpoint);
    case RASURA_SECURE_RESTORE:
        call->start = (uint8_t)rasura_checkpoint_restore(checkpoint);
        return RASURA_OK;
#if RASURA_STAGES
    case RASURA_SECURE_CARRY:
        call->start = (uint8_t)rasura_checkpoint_carry(checkpoint, checkpoint->config->version,
                                                       checkpoint->config->regions, call->count);
        return RASURA_OK;
#endif
    case RASURA_SECURE_FORGET:
        return rasura_checkpoint_forget(checkpoint);
    default:
        return RASURA_ERROR_UNSUPPORTED;
    }
}

RASURA_NOINLINE static rasura_status serve(rasura_secure_call *call)
{
    rasura_saved_region regions[RASURA_SECURE_MAX_REGIONS];
    if (call->count > RASURA_SECURE_MAX_REGIONS) {
        return RASURA_ERROR_SPACE;
    }
    for (size_t i = 0; i < call->count; i++) {
        uintptr_t start = load_le32(call->regions[i].start);
        size_t length = load_le32(call->regions[i].length);
        if (!secure_is_callers(start, length)) {
            return RASURA_ERROR_MALFORMED;
        }
        regions[i] = (rasura_saved_region){(void *)start, length, 0};
    }
    rasura_rom_store store;
    rasura_rom_store_open(&store, &rom_device);
    const rasura_checkpoint_config config = {
        .port = rom_device.port,
        .protection = &rasura_protection_secure_memory,
        .regions = regions,
        .region_count = call->count,
        .storage = BOARD_CHECKPOINT,
        .vault = rasura_vault_within_allowance,
        .vault_context = &store.store,
#if RASURA_STAGES
        .slot_count = 3, /* a trial holds one back for the install before */
#endif
        .version = load_le32(call->version),
    };
    rasura_checkpoint checkpoint;
    RASURA_TRY(rasura_checkpoint_open(&checkpoint, &config));
    return carry_out(call, &checkpoint);
}

int32_t secure_call(uint8_t *bytes, size_t length, size_t capacity)
{
    if (length > capacity || !secure_is_callers((uintptr_t)bytes, capacity)) {
        return RASURA_ERROR_MALFORMED;
    }
    int type = length >= sizeof(rasura_tag) && bytes[1] == RASURA_MESSAGE_VERSION ? bytes[0] : 0;
    if (type == RASURA_MESSAGE_VAULT) { /* its log is the secure world's, and names the save */
        return RASURA_ERROR_UNSUPPORTED;
    }
    if (type != RASURA_MESSAGE_SECURE_CHECKPOINT) {
        return rom_call(bytes, length, capacity);
    }
    rasura_secure_call call; /* a copy, since a restore may overwrite the request */
    if (length != sizeof call && length != offsetof(rasura_secure_call, version)) {
        return RASURA_ERROR_MALFORMED;
    }
    rasura_wipe(call.version, sizeof call.version);
    rasura_copy(&call, bytes, length);
    RASURA_TRY(serve(&call));
    rasura_copy(bytes, &call, length);
    return (int32_t)length;
}
