#include "secure_checkpoint.h"

#include "agent.h"
#include "rasura/bytes.h"

static rasura_status ask(rasura_start *start, rasura_secure_request request, uint32_t version,
                         const rasura_saved_region *regions, size_t count)
{
    rasura_secure_call call;
    rasura_message message = {(uint8_t *)&call,
                              version ? sizeof call : offsetof(rasura_secure_call, version),
                              sizeof call};
    *start = RASURA_START_NOTHING_SAVED;
    if (count > RASURA_SECURE_MAX_REGIONS) {
        return RASURA_ERROR_SPACE;
    }
    rasura_wipe(&call, sizeof call);
    call.tag.type = RASURA_MESSAGE_SECURE_CHECKPOINT;
    call.tag.version = RASURA_MESSAGE_VERSION;
    call.request = (uint8_t)request;
    rasura_store_le32(call.version, version);
    call.count = (uint8_t)count;
    for (size_t i = 0; i < count; i++) {
        rasura_store_le32(call.regions[i].start, (uint32_t)(uintptr_t)regions[i].start);
        rasura_store_le32(call.regions[i].length, (uint32_t)regions[i].length);
    }
    const rasura_status status = rasura_rom_call(&message);
    if (status == RASURA_OK) {
        *start = (rasura_start)call.start;
    }
    return status;
}

rasura_status rasura_secure_save(const rasura_saved_region *regions, size_t count)
{
    rasura_start unused;
    return ask(&unused, RASURA_SECURE_SAVE, 0, regions, count);
}

rasura_status rasura_secure_restore(rasura_start *start, const rasura_saved_region *regions,
                                    size_t count)
{
    return ask(start, RASURA_SECURE_RESTORE, 0, regions, count);
}

rasura_status rasura_secure_forget(const rasura_saved_region *regions, size_t count)
{
    rasura_start unused;
    return ask(&unused, RASURA_SECURE_FORGET, 0, regions, count);
}

rasura_status rasura_secure_save_as(uint32_t version, const rasura_saved_region *regions,
                                    size_t count)
{
    rasura_start unused;
    return ask(&unused, RASURA_SECURE_SAVE, version, regions, count);
}

rasura_status rasura_secure_restore_as(rasura_start *start, uint32_t version,
                                       const rasura_saved_region *regions, size_t count)
{
    return ask(start, RASURA_SECURE_RESTORE, version, regions, count);
}

rasura_status rasura_secure_carry(rasura_start *start, uint32_t version,
                                  const rasura_saved_region *regions, size_t count)
{
    return ask(start, RASURA_SECURE_CARRY, version, regions, count);
}
