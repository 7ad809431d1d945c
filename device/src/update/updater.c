/* The agent's messages, and its part in a trial. */
#include "base/internal.h"
#include "rasura/hmac.h"
#include "update/transfer.h"

void rasura_staging_mac(uint8_t out[RASURA_DIGEST_BYTES], const uint8_t key[RASURA_KEY_BYTES],
                        const void *request, size_t length)
{
    rasura_hkdf_extract(out, key, RASURA_KEY_BYTES, request, length); /* which is one HMAC */
}

static rasura_status ask_for_brief(rasura_brief *out, rasura_updater *self,
                                   rasura_brief_occasion occasion)
{
    const rasura_brief_request request = {{RASURA_MESSAGE_BRIEF, RASURA_MESSAGE_VERSION},
                                          (uint8_t)occasion};
    rasura_message message = {(uint8_t *)out, sizeof request, sizeof *out};
    rasura_copy(out, &request, sizeof request);
    RASURA_TRY(self->config->ask_rom(self->config->context, &message));
    if (self->trial != out->trial) { /* it has begun, or has been confirmed */
        self->trial = out->trial;
        self->seconds_left = load_le32(out->trial_seconds);
        self->holds = out->trial == RASURA_TRIAL_CONFIRMED ? RASURA_ACTION_CONFIRM : 0;
    }
    self->is_briefed = 1;
    return RASURA_OK;
}

/* A callable ROM may be busy at first. */
static void stay_briefed(rasura_updater *self)
{
    rasura_brief brief;
    if (!self->is_briefed) {
        self->is_briefed = ask_for_brief(&brief, self, RASURA_BRIEF_PLAIN) != RASURA_ERROR_BUSY;
    }
}

void rasura_updater_init(rasura_updater *updater, const rasura_updater_config *config)
{
    rasura_wipe(updater, sizeof *updater);
    updater->config = config;
    rasura_staging_divide(&updater->places, config->port, config->slot, config->staging);
    stay_briefed(updater);
}

/* Until the ROM has seen a confirmation, staging must keep both that and the old image. */
static rasura_status stage(rasura_updater *self, const rasura_stage_request *request,
                           const rasura_brief *brief)
{
    rasura_ticket ticket;
    if (self->trial == RASURA_TRIAL_CONFIRMED) {
        self->wants_restart = 1;
        return RASURA_ERROR_BUSY;
    }
    if (self->trial == RASURA_TRIAL_RUNNING) {
        return RASURA_ERROR_STATE;
    }
    rasura_copy(ticket.size, request->size, sizeof ticket.size);
    rasura_copy(ticket.digest, request->digest, sizeof ticket.digest);
    rasura_copy(ticket.order_count, brief->order_count, sizeof ticket.order_count);
    RASURA_TRY(rasura_transfer_open(self, &ticket));
    return rasura_transfer_erase_ahead(self, request->erase_ahead);
}

static rasura_status confirm(rasura_updater *self, const rasura_staged_order *order,
                             const rasura_brief *brief)
{
    rasura_brief after;
    if (!rasura_equal(order->update.terms.install_id, brief->install_id, RASURA_ID_BYTES)) {
        return RASURA_ERROR_ADDRESSEE;
    }
    if (self->trial == RASURA_TRIAL_NONE || self->trial == RASURA_TRIAL_CONFIRMED) {
        return RASURA_OK;
    }
    if (self->has_given_up) {
        return RASURA_ERROR_STATE;
    }
    if (self->withholds_confirmation) {
        return RASURA_ERROR_BUSY;
    }
    RASURA_TRY(rasura_transfer_replace(self, order, sizeof *order));
    return ask_for_brief(&after, self, RASURA_BRIEF_CONFIRMED);
}

static rasura_status deliver(rasura_updater *self, const rasura_delivery *delivery,
                             const rasura_brief *brief)
{
    const rasura_update_order *order = &delivery->order.update;
    rasura_restart_note *note = self->config->note;
    if (load_le32(order->order.order_count) != load_le32(brief->order_count)) {
        return RASURA_ERROR_STALE;
    }
    if (order->action == RASURA_ACTION_CONFIRM) {
        return confirm(self, &delivery->order, brief);
    }
    if (order->action != RASURA_ACTION_INSTALL && order->action != RASURA_ACTION_RESTORE) {
        return RASURA_ERROR_UNSUPPORTED;
    }
    RASURA_TRY(rasura_transfer_close(self, &delivery->order));
    self->holds = order->action;
    self->wants_restart = 1;
    if (note) {
        rasura_copy(note->nonce, delivery->restart_nonce, sizeof note->nonce);
        store_le32(note->asked, RASURA_RESTART_ASKED);
    }
    return RASURA_OK;
}

/* Answers a STAGE or a DELIVER. `brief` and `mac` are the caller's to wipe. */
static rasura_status obey(rasura_updater *self, rasura_message *message, rasura_brief *brief,
                          uint8_t mac[RASURA_DIGEST_BYTES])
{
    rasura_stage_status *reply = (rasura_stage_status *)message->bytes;
    const int stages = reply->tag.type == RASURA_MESSAGE_STAGE;
    if (message->length != (stages ? sizeof(rasura_stage_request) : sizeof(rasura_delivery))) {
        return RASURA_ERROR_MALFORMED;
    }
    const size_t covered = message->length - RASURA_DIGEST_BYTES;
    RASURA_TRY(ask_for_brief(brief, self, RASURA_BRIEF_WITH_KEY));
    rasura_staging_mac(mac, brief->staging_key, message->bytes, covered);
    if (!rasura_equal(mac, message->bytes + covered, RASURA_DIGEST_BYTES)) {
        return RASURA_ERROR_SIGNATURE;
    }
    RASURA_TRY(stages ? stage(self, (const rasura_stage_request *)message->bytes, brief)
                      : deliver(self, (const rasura_delivery *)message->bytes, brief));
    reply->tag.type |= RASURA_MESSAGE_REPLY;
    store_le32(reply->reached, (uint32_t)smaller(self->reached, self->size));
    store_le32(reply->erased, (uint32_t)smaller(self->erased, self->size));
    reply->holds = self->holds;
    rasura_copy(reply->mac, mac, sizeof reply->mac);
    rasura_staging_mac(reply->mac, brief->staging_key, reply, sizeof *reply);
    message->length = sizeof *reply;
    return RASURA_OK;
}

static rasura_status take_piece(rasura_updater *self, rasura_message *message)
{
    rasura_piece *piece = (rasura_piece *)message->bytes;
    if (message->length < sizeof *piece) {
        return RASURA_ERROR_MALFORMED;
    }
    RASURA_TRY(rasura_updater_put(self, load_le32(piece->offset), message->bytes + sizeof *piece,
                                  message->length - sizeof *piece));
    piece->tag.type |= RASURA_MESSAGE_REPLY;
    store_le32(piece->offset, self->reached);
    message->length = sizeof *piece;
    return RASURA_OK;
}

rasura_status rasura_updater_serve(rasura_updater *updater, rasura_message *message)
{
    rasura_brief brief;
    uint8_t mac[RASURA_DIGEST_BYTES];
    if (message->length < sizeof(rasura_tag)) {
        return RASURA_ERROR_MALFORMED;
    }
    const uint8_t type = message->bytes[1] == RASURA_MESSAGE_VERSION ? message->bytes[0] : 0;
    if (type == RASURA_MESSAGE_PIECE) {
        return take_piece(updater, message);
    }
    if (type != RASURA_MESSAGE_STAGE && type != RASURA_MESSAGE_DELIVER) {
        return RASURA_ERROR_UNSUPPORTED;
    }
    const rasura_status status = obey(updater, message, &brief, mac);
    rasura_wipe(&brief, sizeof brief);
    rasura_wipe(mac, sizeof mac);
    return status;
}

int rasura_updater_on_trial(const rasura_updater *updater)
{
    return updater->trial == RASURA_TRIAL_RUNNING;
}

/* If this cannot be stored, the restart still spends one of the trial's boots. */
static rasura_status give_up(rasura_updater *self, uint8_t setback)
{
    self->has_given_up = 1;
    return rasura_transfer_replace(self, &setback, sizeof setback);
}

rasura_status rasura_updater_reject(rasura_updater *updater)
{
    if (!rasura_updater_on_trial(updater)) {
        return RASURA_ERROR_STATE;
    }
    return updater->has_given_up ? RASURA_OK : give_up(updater, RASURA_SETBACK_REJECTED);
}

int rasura_updater_tick(rasura_updater *updater, uint32_t milliseconds)
{
    stay_briefed(updater);
    const uint32_t odd = updater->milliseconds + milliseconds % 1000;
    const uint32_t seconds = milliseconds / 1000 + odd / 1000;
    updater->milliseconds = (uint16_t)(odd % 1000);
    updater->owed_seconds = seconds < updater->owed_seconds ? updater->owed_seconds - seconds : 0;
    if (!rasura_updater_on_trial(updater) || !updater->seconds_left) {
        return 0;
    }
    if (seconds < updater->seconds_left) {
        updater->seconds_left -= seconds;
        return 0;
    }
    if (!updater->has_given_up) {
        RASURA_IGNORE(give_up(updater, RASURA_SETBACK_DEADLINE));
    }
    return 1;
}

int rasura_updater_wants_restart(const rasura_updater *updater)
{
    return updater->wants_restart || updater->has_given_up;
}
