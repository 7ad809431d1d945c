/* What the ROM makes of the orders in staging, and how it runs a trial. */
#include "base/bound.h"
#include "base/internal.h"
#include "keys/isolation.h"
#include "rasura/sha256.h"
#include "update.h"

static rasura_status check_slot(rasura_installation *current, rasura_update *self)
{
    const rasura_status status =
        rasura_marks_after_check(self->device, rasura_install_verify(current, self->device));
    self->state.marks |= rasura_state_marks(self->device) & RASURA_MARK_TAMPERED;
    return status;
}

/* The manifest is read once, so that all checks are of the same bytes. */
static rasura_status examine(rasura_update *self, const rasura_update_order *order)
{
    const rasura_device *device = self->device;
    const uint8_t *package = self->places.package.start;
    const uint8_t *signature = package + sizeof(rasura_package);
    rasura_package manifest;
    rasura_consent consent;
    if (order->terms.flags & ~RASURA_INSTALL_DOWNGRADE ||
        self->places.package.length < RASURA_PACKAGE_HEAD_BYTES) {
        return RASURA_ERROR_MALFORMED;
    }
    RASURA_TRY(rasura_flash_readable(device->port, package, RASURA_PACKAGE_HEAD_BYTES));
    rasura_copy(&manifest, package, sizeof manifest);
    RASURA_TRY(rasura_statement_is(order->subject, &manifest, sizeof manifest));
    RASURA_TRY(rasura_install_admit(&self->plan.fresh, device, self->loader->board, &manifest,
                                    &order->terms));
    rasura_consent_for(&consent, RASURA_PURPOSE_RESTORE, &order->order, order->subject);
    const int restores = order->action == RASURA_ACTION_RESTORE;
    RASURA_TRY(rasura_statement_verify(device, restores ? (const void *)&consent : &manifest,
                                       restores ? sizeof consent : sizeof manifest, signature));
    return rasura_update_holds(self, package + RASURA_PACKAGE_HEAD_BYTES, &self->plan.fresh.release)
               ? RASURA_OK
               : RASURA_ERROR_DIGEST;
}

/* The order is spent in the same write that begins the swap, or that records its refusal. The slot
 * is checked too, so that no update hides a change to it. */
static rasura_status install(rasura_update *self, const rasura_update_order *order)
{
    rasura_plan *plan = &self->plan;
    const int restores = order->action == RASURA_ACTION_RESTORE;
    const rasura_status status = examine(self, order);
    RASURA_TRY(rasura_state_count(&self->state, order->order.order_count));
    self->state.marks &= (uint8_t)~RASURA_MARK_REVERTED;
    self->state.setback = (uint8_t)-status;
    if (status != RASURA_OK) {
        RASURA_TRY(rasura_update_save(self));
        return status;
    }
    if (restores || check_slot(&plan->old, self) != RASURA_OK ||
        rasura_load_le32(plan->old.release.size) > self->places.old_image.length) {
        rasura_wipe(&plan->old, sizeof plan->old);
    }
    rasura_copy(&plan->trial, &order->trial, sizeof plan->trial);
    RASURA_TRY(
        rasura_journal_write(&self->device->journal, RASURA_RECORD_UPDATE, plan, sizeof *plan));
    return rasura_update_begin(self, restores ? PHASE_RESTORING : PHASE_SWAPPING);
}

/* The count comes first, since nearly every boot finds a spent order, and a MAC needs the seed. */
static rasura_status open_order(rasura_update_order *out, const rasura_update *self,
                                const rasura_staged_order *staged)
{
    if (rasura_load_le32(staged->update.order.order_count) !=
        rasura_load_le32(self->state.order_count)) {
        return RASURA_ERROR_STALE;
    }
    RASURA_TRY(rasura_order_open(out, sizeof *out, RASURA_MESSAGE_UPDATE, self->device,
                                 (const uint8_t *)staged));
    if (out->action < RASURA_ACTION_INSTALL || out->action > RASURA_ACTION_CONFIRM) {
        return RASURA_ERROR_UNSUPPORTED;
    }
    return rasura_device_enrolment(self->device) == RASURA_LOCKED &&
                   self->state.phase <= PHASE_TRIAL
               ? RASURA_OK
               : RASURA_ERROR_STATE;
}

static rasura_status confirm(rasura_update *self, const rasura_update_order *order)
{
    rasura_installation current;
    rasura_install_current(&current, self->device);
    if (!rasura_equal(order->terms.install_id, current.release.install_id, RASURA_ID_BYTES)) {
        return RASURA_ERROR_ADDRESSEE;
    }
    return self->state.marks & RASURA_MARK_TRIAL ? rasura_update_confirm(self) : RASURA_OK;
}

/* Returns OK too if there is no old image. The new one then stays, unconfirmed. */
static rasura_status end_trial(rasura_update *self, rasura_setback why)
{
    rasura_installation current;
    const rasura_status status = rasura_update_go_back(
        self, check_slot(&current, self) == RASURA_OK ? why : RASURA_SETBACK_BAD_SLOT);
    if (status != RASURA_ERROR_NOT_FOUND) {
        return status;
    }
    self->state.phase = PHASE_IDLE;
    self->state.setback = RASURA_SETBACK_NO_WAY_BACK;
    return rasura_update_save(self);
}

static void read_staged(rasura_staged_order *out, const rasura_update *self)
{
    RASURA_IGNORE(
        rasura_flash_read(self->device->port, out, self->places.orders.start, sizeof *out));
}

RASURA_NOINLINE rasura_status rasura_update_obey(const rasura_loader *loader)
{
    rasura_update self;
    rasura_staged_order staged;
    rasura_update_order order;
    rasura_update_load(&self, loader);
    RASURA_TRY(rasura_update_resume(&self));
    read_staged(&staged, &self);
    const rasura_status status = open_order(&order, &self, &staged);
    if (status == RASURA_OK && order.action == RASURA_ACTION_CONFIRM) {
        if (confirm(&self, &order) == RASURA_ERROR_HARDWARE) {
            return RASURA_ERROR_HARDWARE;
        }
    } else if (status == RASURA_OK && self.state.phase == PHASE_IDLE) {
        return install(&self, &order);
    }
    const uint8_t first = staged.update.order.tag.type;
    const int has_resigned = first == RASURA_SETBACK_DEADLINE || first == RASURA_SETBACK_REJECTED;
    if (self.state.phase == PHASE_TRIAL && (has_resigned || self.state.trial_boots == 0)) {
        return end_trial(&self, has_resigned ? (rasura_setback)first : RASURA_SETBACK_BOOTS_SPENT);
    }
    return status;
}

RASURA_NOINLINE rasura_status rasura_update_fall_back(const rasura_loader *loader)
{
    rasura_update self;
    rasura_installation current;
    rasura_update_load(&self, loader);
    rasura_install_current(&current, loader->device);
    return rasura_plan_led_to(&self.plan, &current)
               ? rasura_update_go_back(&self, RASURA_SETBACK_BAD_SLOT)
               : RASURA_ERROR_NOT_FOUND;
}

RASURA_NOINLINE rasura_status rasura_update_retry(const rasura_loader *loader)
{
    rasura_update self;
    rasura_update_load(&self, loader);
    return self.state.phase >= PHASE_SWAPPING ? rasura_update_resume(&self)
                                              : RASURA_ERROR_NOT_FOUND;
}

/* A journal that cannot count the boot could not record a return either, so the image starts. */
RASURA_NOINLINE void rasura_update_before_start(const rasura_loader *loader)
{
    rasura_update self;
    rasura_update_load(&self, loader);
    if (self.state.phase == PHASE_TRIAL) {
        const uint32_t seconds = rasura_load_le32(self.plan.trial.watchdog_seconds);
        self.state.trial_boots = (uint8_t)(self.state.trial_boots - (self.state.trial_boots != 0));
        RASURA_IGNORE(rasura_update_save(&self));
        if (seconds && loader->arm_watchdog) {
            loader->arm_watchdog(seconds);
        }
    }
}

rasura_status rasura_update_forget(const rasura_device *device)
{
    rasura_state state;
    rasura_state_read(&state, device);
    state.marks &= (uint8_t)~(RASURA_MARK_TRIAL | RASURA_MARK_REVERTED | RASURA_MARK_RESTORED);
    state.phase = state.setback = state.trial_boots = 0;
    return rasura_state_write(device, &state);
}

void rasura_update_brief(rasura_brief *out, const rasura_update *update,
                         const rasura_installation *current, const uint8_t *seed)
{
    const rasura_state *state = &update->state;
    rasura_wipe(out, sizeof *out);
    out->tag.type = RASURA_MESSAGE_BRIEF | RASURA_MESSAGE_REPLY;
    out->tag.version = RASURA_MESSAGE_VERSION;
    if (state->marks & RASURA_MARK_TRIAL) {
        out->trial = state->phase == PHASE_TRIAL ? RASURA_TRIAL_RUNNING : RASURA_TRIAL_STRANDED;
    }
    rasura_copy(out->trial_seconds, update->plan.trial.seconds, sizeof out->trial_seconds);
    rasura_copy(out->order_count, state->order_count, sizeof out->order_count);
    rasura_copy(out->install_id, current->release.install_id, sizeof out->install_id);
    if (seed) {
        rasura_key_derive(out->staging_key, seed, RASURA_LABEL_ORDER, 0);
        rasura_key_derive(out->staging_key, out->staging_key, RASURA_LABEL_STAGING,
                          rasura_load_le32(state->order_count));
    }
}

/* An order from the wire waits for its package beyond any honest frame, and is checked again. */
static uint8_t *waiting_order(const rasura_loader *loader)
{
    return loader->ram->start + loader->ram->length - sizeof(rasura_staged_order);
}

rasura_status rasura_update_finish(rasura_session *session)
{
    const rasura_loader *loader = LOADER_OF(session);
    RASURA_TRY(rasura_writer_finish(&session->work.install.writer));
    RASURA_TRY(rasura_flash_write(loader->device->port, loader->staging.start,
                                  waiting_order(loader), sizeof(rasura_staged_order)));
    return rasura_update_obey(loader);
}

rasura_status rasura_answer_update(rasura_session *session, rasura_message *message)
{
    const rasura_staged_order *staged = (const rasura_staged_order *)message->bytes;
    rasura_install *stream = &session->work.install;
    rasura_update self;
    rasura_update_order order;
    if (!STAGES(LOADER_OF(session))) {
        return RASURA_ERROR_UNSUPPORTED;
    }
    rasura_update_load(&self, LOADER_OF(session));
    RASURA_TRY(open_order(&order, &self, staged));
    if (order.action == RASURA_ACTION_CONFIRM) {
        return confirm(&self, &order);
    }
    const rasura_port *port = self.device->port;
    const rasura_region package = {self.places.package.start, rasura_load_le32(order.size)};
    if (package.length > self.places.package.length) {
        return RASURA_ERROR_SPACE;
    }
    if (self.state.phase == PHASE_TRIAL) {
        RASURA_TRY(end_trial(&self, RASURA_SETBACK_DEADLINE));
    }
    RASURA_TRY(rasura_flash_erase(port, self.places.orders));
    RASURA_TRY(rasura_flash_erase(port, package));
    rasura_copy(stream->record.release.size, order.size, sizeof order.size);
    stream->written = 0;
    rasura_writer_start(&stream->writer, port, package.start);
    rasura_copy(waiting_order(self.loader), staged, sizeof *staged);
    session->job = JOB_STAGE;
    return RASURA_OK;
}

#if SERVES_CALLS
/* The slot may be locked even against the ROM by now, so of all orders this takes a confirmation
 * alone. The reply is made apart, since it passes through the order key. */
rasura_status rasura_answer_brief(rasura_session *session, rasura_message *message)
{
    const uint8_t occasion = ((const rasura_brief_request *)message->bytes)->occasion;
    rasura_update self;
    rasura_brief brief;
    rasura_installation current;
    uint8_t seed[RASURA_KEY_BYTES];
    if (!STAGES(LOADER_OF(session))) {
        return RASURA_ERROR_UNSUPPORTED;
    }
    rasura_update_load(&self, LOADER_OF(session));
    if (occasion == RASURA_BRIEF_CONFIRMED) {
        rasura_staged_order staged;
        rasura_update_order order;
        read_staged(&staged, &self);
        RASURA_TRY(open_order(&order, &self, &staged));
        RASURA_TRY(order.action == RASURA_ACTION_CONFIRM ? confirm(&self, &order)
                                                         : RASURA_ERROR_STATE);
    } else if (occasion == RASURA_BRIEF_WITH_KEY) {
        RASURA_TRY(rasura_device_seed(seed, self.device));
    }
    rasura_install_current(&current, self.device);
    rasura_update_brief(&brief, &self, &current, occasion == RASURA_BRIEF_WITH_KEY ? seed : NULL);
    rasura_wipe(seed, sizeof seed);
    rasura_copy(message->bytes, &brief, sizeof brief);
    return RASURA_OK;
}
#endif
