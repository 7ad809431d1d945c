/* The messages by which a device is enrolled, taken back and handed on. */
#include "rasura/ownership.h"

#include "attest/one_time.h"
#include "base/bound.h"
#include "base/internal.h"
#include "keys/isolation.h"
#include "keys/suites.h"
#include "session.h"

rasura_status rasura_answer_read_sram(rasura_session *session, rasura_message *message)
{
    const rasura_device *device = LOADER_OF(session)->device;
    if (!has_puf(device) || rasura_device_keeps_pages(device)) {
        return RASURA_ERROR_STATE;
    }
    message->bytes[0] |= RASURA_MESSAGE_REPLY;
    rasura_copy(message->bytes + sizeof(rasura_tag), device->puf.start, RASURA_PUF_SRAM_BYTES);
    return RASURA_OK;
}

/* Nothing that one owner was handed or had approved may serve the next. */
static void start_afresh(rasura_session *session)
{
    rasura_session_open(session, LOADER_OF(session), RASURA_LISTENER_ROM);
}

rasura_status rasura_answer_enrol(rasura_session *session, rasura_message *message)
{
    const rasura_status status =
        rasura_device_enrol(LOADER_OF(session)->device, message->bytes + sizeof(rasura_tag),
                            message->length - sizeof(rasura_tag));
    start_afresh(session);
    return status;
}

rasura_status rasura_answer_shared_keys(rasura_session *session, rasura_message *message)
{
    const rasura_device *device = LOADER_OF(session)->device;
    const rasura_identity *identity = rasura_device_identity(device);
    rasura_shared_keys *reply = (rasura_shared_keys *)message->bytes;
    uint8_t seed[RASURA_KEY_BYTES];
    if (rasura_device_enrolment(device) != RASURA_UNLOCKED) {
        return RASURA_ERROR_STATE;
    }
    RASURA_TRY(rasura_device_seed(seed, device));
    reply->tag.type |= RASURA_MESSAGE_REPLY;
    rasura_key_derive(reply->mac_key, seed, RASURA_LABEL_MAC, 0);
    rasura_key_derive(reply->link_root, seed, RASURA_LABEL_LINK_ROOT, 0);
    rasura_key_derive(reply->order_key, seed, RASURA_LABEL_ORDER, 0);
    rasura_wipe(reply->first_key, sizeof reply->first_key);
    const rasura_status status =
        is_isolated(device) && (identity->options & RASURA_OPTION_SIGNATURE)
            ? rasura_one_time(reply->first_key, seed, identity, 0, NULL, 0)
            : RASURA_OK;
    rasura_wipe(seed, sizeof seed);
    return status;
}

/* Further on, the mailbox may still hold a read-out or keys, and it is the application's RAM. */
rasura_status rasura_answer_lock(rasura_session *session, rasura_message *message)
{
    rasura_wipe(message->bytes + message->length, message->capacity - message->length);
    return rasura_device_lock(LOADER_OF(session)->device, message->bytes + sizeof(rasura_tag));
}

rasura_status rasura_answer_read_record(rasura_session *session, rasura_message *message)
{
    const rasura_device *device = LOADER_OF(session)->device;
    rasura_record_question question;
    rasura_record_answer answer;
    rasura_state state;
    uint8_t seed[RASURA_KEY_BYTES];
    if (!rasura_device_takes_macs(device)) {
        return RASURA_ERROR_STATE;
    }
    RASURA_TRY(rasura_device_seed(seed, device));
    rasura_copy(&question, message->bytes, sizeof question);
    rasura_state_read(&state, device);
    answer.tag.type = RASURA_MESSAGE_READ_RECORD | RASURA_MESSAGE_REPLY;
    answer.tag.version = RASURA_MESSAGE_VERSION;
    rasura_copy(answer.device_id, rasura_device_identity(device)->device_id, RASURA_ID_BYTES);
    copy_le32(answer.order_count, state.order_count);
    rasura_copy(answer.release_key, state.release_key, sizeof answer.release_key);
    rasura_own_record_read(answer.record, device);
    rasura_command_mac(answer.mac, seed, RASURA_MESSAGE_READ_RECORD, &question, sizeof question,
                       (const uint8_t *)&answer + sizeof answer.tag,
                       sizeof answer - sizeof answer.tag - sizeof answer.mac);
    rasura_wipe(seed, sizeof seed);
    rasura_copy(message->bytes, &answer, sizeof answer);
    return RASURA_OK;
}

rasura_status rasura_answer_write_record(rasura_session *session, rasura_message *message)
{
    const rasura_device *device = LOADER_OF(session)->device;
    rasura_record_order order;
    RASURA_TRY(rasura_order_open(&order, sizeof order, RASURA_MESSAGE_WRITE_RECORD, device,
                                 message->bytes));
    return rasura_own_record_write(device, &order);
}

/* Until its last step the device is still its owner's, and the same order can be given again. */
static rasura_status vacate(const rasura_loader *loader, rasura_state *state)
{
    const rasura_device *device = loader->device;
    RASURA_TRY(rasura_loader_evict(loader, 0));
    for (size_t i = 0; i < loader->area->flash_count; i++) {
        RASURA_TRY(rasura_flash_erase(device->port, loader->area->regions[i]));
    }
    if (!is_isolated(device)) {
        return rasura_flash_erase(device->port, device->identity);
    }
    state->marks = RASURA_MARK_VACANT;
    RASURA_TRY(rasura_state_write(device, state));
    return rasura_journal_keep_only(&device->journal, 1U << RASURA_RECORD_STATE);
}

rasura_status rasura_answer_transfer(rasura_session *session, rasura_message *message)
{
    const rasura_device *device = LOADER_OF(session)->device;
    rasura_transfer_order order;
    rasura_consent consent;
    rasura_state state;
    RASURA_TRY(
        rasura_order_open(&order, sizeof order, RASURA_MESSAGE_TRANSFER, device, message->bytes));
    if (order.purpose != RASURA_PURPOSE_RELEASE_KEY && order.purpose != RASURA_PURPOSE_NEW_OWNER) {
        return RASURA_ERROR_MALFORMED;
    }
    rasura_state_read(&state, device);
    RASURA_TRY(rasura_state_count(&state, order.order.order_count));
    rasura_consent_for(&consent, (rasura_purpose)order.purpose, &order.order, order.subject);
    RASURA_TRY(rasura_statement_is(session->authority.held.approved, &consent, sizeof consent));
    rasura_copy(state.release_key, order.subject, sizeof state.release_key);
    start_afresh(session);
    return order.purpose == RASURA_PURPOSE_NEW_OWNER ? vacate(LOADER_OF(session), &state)
                                                     : rasura_state_write(device, &state);
}
