/* The agent's messages, and its part in a trial. */
#include "base/internal.h"
#include "rasura/hmac.h"
#include "update/transfer.h"

void rasura_staging_mac(uint8_t out[RASURA_DIGEST_BYTES], const uint8_t key[RASURA_KEY_BYTES],
                        const void *request, size_t length)
{
    rasura_hkdf_extract(out, key, RASURA_KEY_BYTES, request, length); /* which is one HMAC */
}

static rasura_status ask_for_brief(rasura_brief *out, rasura_updater *self, uint8_t wants_key)
{
    const rasura_brief_request request = {{RASURA_MESSAGE_BRIEF, RASURA_MESSAGE_VERSION},
                                          wants_key};
    rasura_message message = {(uint8_t *)out, sizeof request, sizeof *out};
    rasura_copy(out, &request, sizeof request);
    RASURA_TRY(self->config->ask_rom(self->config->context, &message));
    if (self->trial != out->trial) { /* it has begun, or a callable ROM has been confirmed */
        self->trial = out->trial;
        self->seconds_left = load_le32(out->trial_seconds);
        self->holds = 0;
    }
    self->is_briefed = 1;
    return RASURA_OK;
}

/* A callable ROM may be busy at first. */
static void stay_briefed(rasura_updater *self)
{
    rasura_brief brief;
    if (!self->is_briefed) {
        self->is_briefed = ask_for_brief(&brief, self, 0) != RASURA_ERROR_BUSY;
    }
}

void rasura_updater_init(rasura_updater *updater, const rasura_updater_config *config)
{
    rasura_wipe(updater, sizeof *updater);
    updater->config = config;
    rasura_staging_divide(&updater->places, config->port, config->slot, config->staging);
    stay_briefed(updater);
}

/* Checks a request of `size` bytes that ends with its MAC, and gives the brief less its key. */
static rasura_status admit(rasura_brief *brief, rasura_updater *self, const rasura_message *message,
                           size_t size)
{
    uint8_t mac[RASURA_DIGEST_BYTES];
    const size_t covered = size - sizeof mac;
    if (message->length != size) {
        return RASURA_ERROR_MALFORMED;
    }
    RASURA_TRY(ask_for_brief(brief, self, 1));
    rasura_staging_mac(mac, brief->staging_key, message->bytes, covered);
    const int is_genuine = rasura_equal(mac, message->bytes + covered, sizeof mac);
    rasura_wipe(brief->staging_key, sizeof brief->staging_key);
    rasura_wipe(mac, sizeof mac);
    return is_genuine ? RASURA_OK : RASURA_ERROR_SIGNATURE;
}

/* Until the ROM has seen a confirmation, staging must keep both that and the old image. */
static rasura_status may_stage(rasura_updater *self)
{
    if (self->trial && self->holds == RASURA_ACTION_CONFIRM) {
        self->wants_restart = 1;
        return RASURA_ERROR_BUSY;
    }
    return self->trial == RASURA_TRIAL_RUNNING ? RASURA_ERROR_STATE : RASURA_OK;
}

static rasura_status stage(rasura_updater *self, const rasura_message *message)
{
    const rasura_stage_request *request = (const rasura_stage_request *)message->bytes;
    rasura_brief brief;
    rasura_ticket ticket;
    RASURA_TRY(admit(&brief, self, message, sizeof *request));
    RASURA_TRY(may_stage(self));
    rasura_copy(ticket.size, request->size, sizeof ticket.size);
    rasura_copy(ticket.digest, request->digest, sizeof ticket.digest);
    rasura_copy(ticket.order_count, brief.order_count, sizeof ticket.order_count);
    RASURA_TRY(rasura_transfer_open(self, &ticket));
    return rasura_transfer_erase_ahead(self, request->erase_ahead);
}

static rasura_status confirm(rasura_updater *self, const rasura_staged_order *order,
                             rasura_brief *brief)
{
    if (!rasura_equal(order->update.terms.install_id, brief->install_id, RASURA_ID_BYTES)) {
        return RASURA_ERROR_ADDRESSEE;
    }
    if (!self->trial || self->holds == RASURA_ACTION_CONFIRM) {
        return RASURA_OK;
    }
    if (self->has_given_up) {
        return RASURA_ERROR_STATE;
    }
    if (self->withholds_confirmation) {
        return RASURA_ERROR_BUSY;
    }
    RASURA_TRY(rasura_transfer_replace(self, order, sizeof *order));
    self->holds = RASURA_ACTION_CONFIRM;
    RASURA_IGNORE(ask_for_brief(brief, self, 0)); /* at which a callable ROM looks, and takes it */
    return RASURA_OK;
}

static rasura_status deliver(rasura_updater *self, const rasura_message *message)
{
    const rasura_delivery *delivery = (const rasura_delivery *)message->bytes;
    rasura_restart_note *note = self->config->note;
    rasura_brief brief;
    RASURA_TRY(admit(&brief, self, message, sizeof *delivery));
    const uint8_t action = delivery->order.update.action;
    if (!rasura_equal(delivery->order.update.order.order_count, brief.order_count,
                      sizeof brief.order_count)) {
        return RASURA_ERROR_STALE;
    }
    if (action == RASURA_ACTION_CONFIRM) {
        return confirm(self, &delivery->order, &brief);
    }
    if (action != RASURA_ACTION_INSTALL && action != RASURA_ACTION_RESTORE) {
        return RASURA_ERROR_UNSUPPORTED;
    }
    RASURA_TRY(rasura_transfer_close(self, &delivery->order));
    self->holds = action;
    self->wants_restart = 1;
    if (note) {
        rasura_copy(note->nonce, delivery->restart_nonce, sizeof note->nonce);
        store_le32(note->asked, RASURA_RESTART_ASKED);
    }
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
    rasura_stage_status *reply = (rasura_stage_status *)message->bytes;
    if (message->length < sizeof reply->tag) {
        return RASURA_ERROR_MALFORMED;
    }
    switch (reply->tag.version == RASURA_MESSAGE_VERSION ? reply->tag.type : 0) {
    case RASURA_MESSAGE_PIECE:
        return take_piece(updater, message);
    case RASURA_MESSAGE_STAGE:
        RASURA_TRY(stage(updater, message));
        break;
    case RASURA_MESSAGE_DELIVER:
        RASURA_TRY(deliver(updater, message));
        break;
    default:
        return RASURA_ERROR_UNSUPPORTED;
    }
    reply->tag.type |= RASURA_MESSAGE_REPLY;
    store_le32(reply->reached, (uint32_t)smaller(updater->reached, updater->size));
    store_le32(reply->erased, (uint32_t)smaller(updater->erased, updater->size));
    reply->holds = updater->holds;
    message->length = sizeof *reply;
    return RASURA_OK;
}

int rasura_updater_on_trial(const rasura_updater *updater)
{
    return updater->trial == RASURA_TRIAL_RUNNING && updater->holds != RASURA_ACTION_CONFIRM;
}

/* If the resignation cannot be stored, the restart still spends one of the trial's boots. */
static rasura_status give_up(rasura_updater *self, rasura_setback why)
{
    rasura_brief brief;
    rasura_resignation resignation = {(uint8_t)why, {0}};
    self->has_given_up = 1;
    RASURA_TRY(ask_for_brief(&brief, self, 0));
    rasura_copy(resignation.install_id, brief.install_id, sizeof resignation.install_id);
    return rasura_transfer_replace(self, &resignation, sizeof resignation);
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
    if (!rasura_updater_on_trial(updater) || !updater->seconds_left) {
        return 0;
    }
    const uint32_t odd = updater->milliseconds + milliseconds % 1000;
    const uint32_t seconds = milliseconds / 1000 + odd / 1000;
    updater->milliseconds = (uint16_t)(odd % 1000);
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
