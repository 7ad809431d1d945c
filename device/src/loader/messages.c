/* Every message that a ROM takes, who may send it, and what it does. */
#include "base/bound.h"
#include "base/internal.h"
#include "counter.h"
#include "keys/isolation.h"
#include "keys/suites.h"
#include "rasura/ownership.h"
#include "update.h"

void rasura_session_open(rasura_session *session, const rasura_loader *loader,
                         rasura_listener listener)
{
    rasura_wipe(session, sizeof *session);
    session->loader = BOUND(loader, NULL);
    session->listener = (uint8_t)listener;
    rasura_authority_load(&session->authority, loader->device);
    if (SERVES_LATCH && loader->boot_counter.length && !loader->device->port->random) {
        store_le32(session->authority.boot_number,
                   rasura_counter_read(loader->device->port, loader->boot_counter));
    }
}

static uint32_t abilities(const rasura_loader *loader)
{
    const rasura_device *device = loader->device;
    return RASURA_CAN_MAC_ORDERS | (RASURA_WITH_SIGNED_ORDERS ? 0U : RASURA_CAN_ONLY_MAC_ORDERS) |
           (is_isolated(device) ? RASURA_CAN_EXAMINE | RASURA_CAN_MARK_TAMPER : 0U) |
           (loader->max_baud > loader->baud ? RASURA_CAN_RAISE_BAUD : 0U) |
           (has_puf(device) && rasura_device_keeps_pages(device) ? RASURA_CAN_REUSE_HELPER : 0U) |
           (SERVES_LATCH && loader->boot_counter.length ? RASURA_CAN_ATTEST_BOOT : 0U) |
           (STAGES(loader) ? RASURA_CAN_STAGE : 0U) |
           (loader->rated_erases ? RASURA_CAN_RENEW : 0U) |
           (loader->locks_slot ? RASURA_CAN_LOCK_SLOT : 0U);
}

void rasura_session_hello(rasura_hello *out, const rasura_session *session)
{
    const rasura_loader *loader = LOADER_OF(session);
    const rasura_device *device = loader->device;
    const rasura_enrolment enrolment = rasura_device_enrolment(device);
    rasura_wipe(out, sizeof *out);
    out->tag.type = RASURA_MESSAGE_HELLO | RASURA_MESSAGE_REPLY;
    out->tag.version = RASURA_MESSAGE_VERSION;
    out->enrolment = (uint8_t)enrolment;
    rasura_copy(out->board, FINGERPRINT_OF(loader), sizeof out->board);
    out->suites = RASURA_SUITES;
    out->protocols = rasura_repertoire_protocols(loader->repertoire);
    out->hashes = rasura_repertoire_hashes(loader->repertoire, device->port);
    rasura_store_le32(out->abilities, abilities(loader));
    rasura_store_le32(out->max_baud, loader->max_baud);
    out->exposure = loader->exposure();
    if (enrolment != RASURA_BLANK) {
        rasura_installation current;
        rasura_install_current(&current, device);
        const rasura_identity *identity = rasura_device_identity(device);
        rasura_copy(out->device_id, identity->device_id, RASURA_ID_BYTES);
        if (!has_mac_orders(identity)) {
            copy_le32(out->generation, session->authority.held.generation.number);
        }
        rasura_copy(out->version, current.release.version, sizeof out->version);
    }
}

void rasura_loader_condition(rasura_condition *out, const rasura_loader *loader)
{
    rasura_state state;
    rasura_state_read(&state, loader->device);
    rasura_wipe(out, sizeof *out);
    out->exposure = loader->exposure();
    out->marks = state.marks;
    if (RASURA_STAGES) {
        out->setback = state.setback;
        out->trial_boots = state.trial_boots;
    }
    copy_le32(out->order_count, state.order_count);
    copy_le32(out->security_number, state.security_number);
    if (SERVES_CALLS) {
        rasura_store_le32(out->marks_left,
                          rasura_allowance_left(&loader->device->journal) * loader->marks_an_erase);
    }
    if (SERVES_LATCH && loader->boot_counter.length) {
        const uint32_t boots = rasura_counter_read(loader->device->port, loader->boot_counter);
        rasura_store_le32(out->boot_number, boots);
        rasura_store_le32(out->boots_left,
                          boots < loader->most_boots ? loader->most_boots - boots : 0);
    }
}

static rasura_status hello(rasura_session *session, rasura_message *message)
{
    rasura_hello *reply = (rasura_hello *)message->bytes;
    rasura_session_hello(reply, session);
    return session->listener == RASURA_LISTENER_ROM
               ? rasura_authority_challenge(reply->nonce, &session->authority)
               : RASURA_OK;
}

#if RASURA_WITH_SIGNED_ORDERS
static rasura_status advance(rasura_session *session, rasura_message *message)
{
    return rasura_authority_advance(&session->authority, message);
}
#endif

static rasura_status attest(rasura_session *session, rasura_message *message)
{
    rasura_installation current;
    rasura_condition condition;
    rasura_install_current(&current, LOADER_OF(session)->device);
    rasura_loader_condition(&condition, LOADER_OF(session));
    return rasura_examine(&session->authority, current.release.install_id, &condition, message);
}

static rasura_status forget_update(const rasura_loader *loader)
{
    return STAGES(loader) ? rasura_update_forget(loader->device) : RASURA_OK;
}

static rasura_status erase_checkpoint(const rasura_loader *loader)
{
    return rasura_flash_erase(loader->device->port, loader->checkpoint);
}

rasura_status rasura_loader_evict(const rasura_loader *loader, unsigned spared)
{
    enum {
        THE_ROMS_OWN = 1 << RASURA_RECORD_GENERATION | 1 << RASURA_RECORD_INSTALL |
            1 << RASURA_RECORD_STATE | 1 << RASURA_RECORD_SALT | 1 << RASURA_RECORD_OWN |
            1 << RASURA_RECORD_IDENTITY | 1 << RASURA_RECORD_ALLOWANCE
    };
    const rasura_device *device = loader->device;
    RASURA_TRY(rasura_install_retire(device));
    if (is_isolated(device)) {
        RASURA_TRY(rasura_journal_keep_only(&device->journal, THE_ROMS_OWN | spared));
    }
    return erase_checkpoint(loader);
}

static rasura_status erase(rasura_session *session, rasura_message *message)
{
    const rasura_loader *loader = LOADER_OF(session);
    rasura_erasure *erasure = &session->work.erasure;
    RASURA_TRY(rasura_erase_accept(erasure, &session->authority, loader->area, loader->repertoire,
                                   message));
    session->proved = 0;
    RASURA_TRY(rasura_state_obey(loader->device));
    if (erasure->request.memories & RASURA_ERASE_FLASH) {
        RASURA_TRY(rasura_loader_evict(loader, 0));
        RASURA_TRY(forget_update(loader));
        RASURA_TRY(rasura_state_mark(loader->device, 0, RASURA_MARK_FILLED));
    }
    RASURA_TRY(rasura_erase_begin(erasure));
    session->job = JOB_ERASE;
    return RASURA_OK;
}

rasura_status rasura_loader_allow_writes(const rasura_loader *loader)
{
    return SERVES_CALLS && loader->rated_erases
               ? rasura_allowance_renew(&loader->device->journal, loader->rated_erases)
               : RASURA_OK;
}

#if SERVES_CALLS
static rasura_status renew(rasura_session *session, rasura_message *message)
{
    rasura_renewal order;
    RASURA_TRY(rasura_command_open_once(&order, sizeof order, RASURA_MESSAGE_RENEW,
                                        &session->authority, message));
    RASURA_TRY(rasura_state_obey(LOADER_OF(session)->device));
    return rasura_loader_allow_writes(LOADER_OF(session));
}
#endif

/* The visit takes the signature. Refusing a package here only saves the verifier's time. */
static rasura_status approve(rasura_session *session, rasura_message *message)
{
    const rasura_loader *loader = LOADER_OF(session);
    const size_t length = message->length - sizeof(rasura_tag);
    rasura_installation unused;
    rasura_install_terms lenient; /* all but its flags go into `unused` alone */
    lenient.flags = RASURA_INSTALL_DOWNGRADE;
    if (!rasura_device_takes_macs(loader->device)) {
        return RASURA_ERROR_STATE;
    }
    if (length == sizeof(rasura_package)) {
        RASURA_TRY(rasura_install_admit(&unused, loader->device, FINGERPRINT_OF(loader),
                                        (rasura_package *)(message->bytes + sizeof(rasura_tag)),
                                        &lenient));
    } else if (length != sizeof(rasura_consent)) {
        return RASURA_ERROR_MALFORMED;
    }
    session->work.statement_bytes = length;
    session->job = JOB_APPROVE;
    return RASURA_OK;
}

static rasura_status install(rasura_session *session, rasura_message *message)
{
    RASURA_TRY(rasura_install_begin(&session->work.install, &session->authority,
                                    FINGERPRINT_OF(LOADER_OF(session)), session->proved, message));
    RASURA_TRY(forget_update(LOADER_OF(session)));
    RASURA_TRY(erase_checkpoint(LOADER_OF(session)));
    RASURA_TRY(rasura_loader_allow_writes(LOADER_OF(session)));
    session->job = JOB_INSTALL;
    return RASURA_OK;
}

enum {
    VISIT = RASURA_LISTENER_ROM,  /* from the wire, after a reset */
    CALL = RASURA_LISTENER_AGENT, /* from the application, and so perhaps from its agent */
    TAG = sizeof(rasura_tag),
    MAC = RASURA_DIGEST_BYTES,
    EMPTY = 0,
    VARIES = 1 /* no message is this long; the handler sees to it */
};

typedef struct row {
    unsigned type : 7;
    unsigned from : 2;
    unsigned request_bytes : 9;
    unsigned reply_bytes : 13;
    rasura_status (*answer)(rasura_session *session, rasura_message *message);
} row;

static const row table[] = {
    {RASURA_MESSAGE_HELLO, VISIT | CALL, TAG, sizeof(rasura_hello), hello},
    {RASURA_MESSAGE_READ_SRAM, VISIT, TAG, TAG + RASURA_PUF_SRAM_BYTES, rasura_answer_read_sram},
    {RASURA_MESSAGE_ENROL, VISIT, VARIES, EMPTY, rasura_answer_enrol},
    {RASURA_MESSAGE_SHARED_KEYS, VISIT, TAG, sizeof(rasura_shared_keys), rasura_answer_shared_keys},
    {RASURA_MESSAGE_LOCK, VISIT, TAG + RASURA_ID_BYTES, EMPTY, rasura_answer_lock},
    {RASURA_MESSAGE_READ_RECORD, VISIT | CALL, sizeof(rasura_record_question),
     sizeof(rasura_record_answer), rasura_answer_read_record},
    {RASURA_MESSAGE_WRITE_RECORD, VISIT | CALL, sizeof(rasura_record_order) + MAC, EMPTY,
     rasura_answer_write_record},
    {RASURA_MESSAGE_APPROVE, VISIT, VARIES, EMPTY, approve},
    {RASURA_MESSAGE_TRANSFER, VISIT, sizeof(rasura_transfer_order) + MAC, EMPTY,
     rasura_answer_transfer},
#if RASURA_WITH_SIGNED_ORDERS
    {RASURA_MESSAGE_GENERATION, VISIT | CALL, VARIES, VARIES, advance},
#endif
    {RASURA_MESSAGE_ATTEST, VISIT | CALL, VARIES, VARIES, attest},
    {RASURA_MESSAGE_EXAMINE, VISIT | CALL, VARIES, VARIES, attest},
    {RASURA_MESSAGE_ERASE, VISIT, VARIES, EMPTY, erase},
    {RASURA_MESSAGE_INSTALL, VISIT, VARIES, EMPTY, install},
#if RASURA_STAGES
    {RASURA_MESSAGE_UPDATE, VISIT, sizeof(rasura_staged_order), EMPTY, rasura_answer_update},
#endif
#if RASURA_STAGES && SERVES_CALLS
    {RASURA_MESSAGE_BRIEF, CALL, sizeof(rasura_brief_request), sizeof(rasura_brief),
     rasura_answer_brief},
#endif
#if SERVES_CALLS
    {RASURA_MESSAGE_RENEW, VISIT, VARIES, EMPTY, renew},
    {RASURA_MESSAGE_LINK_KEY, CALL, TAG, sizeof(rasura_link_grant), rasura_grant_link},
    {RASURA_MESSAGE_VAULT, CALL, sizeof(rasura_vault_call), sizeof(rasura_vault_call),
     rasura_grant_vault},
#endif
};

rasura_status rasura_session_answer(void *session, rasura_message *message)
{
    if (message->length < TAG) {
        return RASURA_ERROR_MALFORMED;
    }
    const uint8_t type = message->bytes[1] == RASURA_MESSAGE_VERSION ? message->bytes[0] : 0;
    for (const row *each = table; each < table + sizeof table / sizeof *table; each++) {
        if (each->type != type || !(each->from & ((rasura_session *)session)->listener)) {
            continue;
        }
        if (each->request_bytes != VARIES && message->length != each->request_bytes) {
            return RASURA_ERROR_MALFORMED;
        }
        if (message->capacity < each->reply_bytes) {
            return RASURA_ERROR_SPACE;
        }
        RASURA_TRY(each->answer(session, message));
        if (each->reply_bytes != VARIES) {
            message->length = each->reply_bytes;
        }
        return RASURA_OK;
    }
    return RASURA_ERROR_UNSUPPORTED;
}
