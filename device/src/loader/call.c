/* The application's way in, and the keys that only it may ask for. */
#include "base/bound.h"
#include "base/internal.h"
#include "keys/isolation.h"
#include "update.h"

/* The epoch is counted here because an application's own flash can be erased or put back while the
 * key stays the same, and a repeated epoch repeats nonces. */
typedef struct epoch_record {
    uint8_t install[4]; /* the end of the install id; if two agree, the count just goes on */
    uint8_t base[4];    /* the last epoch, less the kind's note */
} epoch_record;

/* Where an install can come back, the count never starts again. */
static rasura_status next_epoch(uint32_t *epoch, const rasura_loader *loader,
                                const uint8_t install_id[RASURA_ID_BYTES])
{
    const rasura_journal *journal = &loader->device->journal;
    const rasura_record_kind kind = RASURA_RECORD_LINK_EPOCH;
    epoch_record record;
    const uint32_t install = load_le32(install_id + RASURA_ID_BYTES - sizeof record.install);
    const uint32_t note = rasura_journal_note(journal, kind);
    const rasura_status found = rasura_journal_read(&record, sizeof record, journal, kind);
    if (found != RASURA_OK && found != RASURA_ERROR_NOT_FOUND) {
        return found;
    }
    const int goes_on =
        found == RASURA_OK && (STAGES(loader) || load_le32(record.install) == install);
    *epoch = goes_on ? load_le32(record.base) + note + 1 : 1;
    if (!*epoch || !rasura_allowance_left(journal)) {
        return RASURA_ERROR_SPACE;
    }
    if (goes_on && rasura_journal_jot(journal, kind, note + 1) == RASURA_OK) {
        return RASURA_OK;
    }
    /* Should a note that failed have landed after all, an epoch is skipped. */
    store_le32(record.install, install);
    store_le32(record.base, *epoch - note);
    return rasura_journal_write(journal, kind, &record, sizeof record);
}

/* A slot that was hashed at the boot and has been locked since needs no second look. */
static rasura_status running_release(rasura_installation *out, const rasura_loader *loader)
{
    const rasura_device *device = loader->device;
    if (!loader->locks_slot ||
        (rasura_device_identity(device)->options & RASURA_OPTION_FAST_BOOT)) {
        return rasura_marks_after_check(device, rasura_install_verify(out, device));
    }
    rasura_install_current(out, device);
    return load_le32(out->release.size) ? RASURA_OK : RASURA_ERROR_NOT_FOUND;
}

rasura_status rasura_grant_link(rasura_session *session, rasura_message *message)
{
    const rasura_device *device = LOADER_OF(session)->device;
    rasura_link_grant *grant = (rasura_link_grant *)message->bytes;
    rasura_installation current;
    uint32_t epoch;
    uint8_t seed[RASURA_KEY_BYTES];

    RASURA_TRY(running_release(&current, LOADER_OF(session)));
    if (is_isolated(device) && !(rasura_device_identity(device)->options & RASURA_OPTION_MAC)) {
        return RASURA_ERROR_UNSUPPORTED; /* it shares no secret with its verifier */
    }
    RASURA_TRY(rasura_device_seed(seed, device));
    RASURA_TRY(next_epoch(&epoch, LOADER_OF(session), current.release.install_id));

    grant->tag.type |= RASURA_MESSAGE_REPLY;
    store_le32(grant->epoch, epoch);
    store_le32(grant->address, rasura_install_link_key(grant->key, seed, device, &current));
    return RASURA_OK;
}

rasura_status rasura_grant_vault(rasura_session *session, rasura_message *message)
{
    const rasura_device *device = LOADER_OF(session)->device;
    rasura_vault_call *call = (rasura_vault_call *)message->bytes;
    rasura_rom_store store;
    rasura_vault_state state; /* a copy, which nothing can change between a check and a write */
    if (!is_isolated(device)) {
        return RASURA_ERROR_UNSUPPORTED;
    }
    rasura_rom_store_open(&store, device);
    rasura_copy(&state, &call->state, sizeof state);
    rasura_status status =
        rasura_vault_within_allowance(&store.store, (rasura_vault_request)call->request, &state);
    rasura_copy(&call->state, &state, sizeof state);
    return status;
}

static int is_application_ram(const rasura_loader *loader, const uint8_t *start, size_t length)
{
    for (const rasura_region *bank = loader->ram; bank < loader->ram + loader->ram_banks; bank++) {
        const uintptr_t offset = (uintptr_t)start - (uintptr_t)bank->start;
        if (offset <= bank->length && length <= bank->length - offset) {
            return 1;
        }
    }
    return 0;
}

// NOLINTNEXTLINE(readability-non-const-parameter): the reply is written through `message`
int32_t rasura_loader_call(const rasura_loader *loader, uint8_t *bytes, size_t length,
                           size_t capacity)
{
    if (length > capacity || !is_application_ram(loader, bytes, capacity)) {
        return RASURA_ERROR_MALFORMED;
    }
    rasura_message message = {bytes, length, capacity};
    rasura_session session;
    rasura_session_open(&session, loader, RASURA_LISTENER_AGENT);
    const rasura_status status = rasura_session_answer(&session, &message);
    return status == RASURA_OK ? (int32_t)message.length : status;
}
