/* Moves images between slot and staging, so that a power cut at any moment can be resumed. The slot
 * is retired throughout, and runs again only once it hashes to a digest from the journal. */
#include "base/internal.h"
#include "rasura/sha256.h"
#include "update.h"

enum {
    CHUNK_BYTES = RASURA_MAX_WRITE_BYTES > 128 ? RASURA_MAX_WRITE_BYTES : 128
};

void rasura_update_load(rasura_update *update, const rasura_loader *loader)
{
    const rasura_device *device = loader->device;
    update->loader = loader;
    update->device = device;
    rasura_staging_divide(&update->places, device->port, device->slot, loader->staging);
    rasura_state_read(&update->state, device);
    if (rasura_journal_read(&update->plan, sizeof update->plan, &device->journal,
                            RASURA_RECORD_UPDATE) != RASURA_OK) {
        update->state.phase = PHASE_IDLE; /* an erasure has dropped it */
    }
}

rasura_status rasura_update_save(const rasura_update *update)
{
    return rasura_state_write(update->device, &update->state);
}

int rasura_update_holds(const rasura_update *update, const uint8_t *image,
                        const rasura_release *release)
{
    const rasura_region *room = &update->places.old_image;
    const size_t size = rasura_load_le32(release->size);
    uint8_t digest[RASURA_DIGEST_BYTES];
    if (size == 0 || size > (size_t)(room->start + room->length - image) ||
        rasura_flash_readable(update->device->port, image, size) != RASURA_OK) {
        return 0;
    }
    rasura_sha256_hash(digest, image, size);
    return rasura_equal(digest, release->digest, sizeof digest);
}

/* Erases a sector, and fills it from `at` on in an image. Damage is copied as zeros. */
static rasura_status copy_sector(const rasura_port *port, uint8_t *to, size_t sector,
                                 const uint8_t *image, size_t at, size_t size)
{
    uint8_t chunk[CHUNK_BYTES];
    RASURA_TRY(port->erase(port->context, to));
    for (const size_t end = smaller(size, at + sector); at < end; at += sizeof chunk) {
        const size_t length = smaller(sizeof chunk, end - at);
        rasura_yield();
        RASURA_IGNORE(rasura_flash_read(port, chunk, image + at, length));
        RASURA_TRY(rasura_flash_write(port, to, chunk, length));
        to += length;
    }
    return RASURA_OK;
}

/* Each step fills one sector: of the slot as soon as what it holds is saved, and else of staging.
 * Its source stays whole until the step is in the journal, so it can be repeated. */
static rasura_status move(rasura_update *self, const rasura_release *release)
{
    const rasura_port *port = self->device->port;
    const rasura_region *slot = &self->device->slot;
    const uint8_t phase = self->state.phase;
    const uint8_t *source = phase == PHASE_RETURNING
                                ? self->places.old_image.start
                                : self->places.package.start + RASURA_PACKAGE_HEAD_BYTES;
    const size_t old_size = rasura_load_le32(self->plan.old.release.size);
    const size_t fresh_size = rasura_load_le32(self->plan.fresh.release.size);
    const size_t to_save = phase == PHASE_SWAPPING ? old_size : 0;

    /* Only a slot that has passed its check is known to be erased beyond its image. */
    size_t reach = old_size > fresh_size ? old_size : fresh_size;
    if (old_size == 0 || self->state.setback >= RASURA_SETBACK_BAD_COPY) {
        reach = slot->length;
    }
    size_t saved = 0;
    size_t placed = 0;
    for (uint32_t step = 1; placed < reach; step++) {
        const int saves =
            saved < smaller(to_save, placed + rasura_flash_sector(port, slot->start + placed));
        size_t *at = saves ? &saved : &placed;
        uint8_t *to = (saves ? self->places.old_image.start : slot->start) + *at;
        const size_t sector = rasura_flash_sector(port, to);
        if (step > rasura_load_le32(self->state.steps)) {
            RASURA_TRY(copy_sector(port, to, sector, saves ? slot->start : source, *at,
                                   saves ? to_save : rasura_load_le32(release->size)));
            rasura_store_le32(self->state.steps, step);
            RASURA_TRY(rasura_update_save(self));
        }
        *at += sector;
    }
    return RASURA_OK;
}

/* The plan holds nothing that an application chose. */
static rasura_status empty_the_rest(const rasura_update *self)
{
    if (self->state.phase == PHASE_RESTORING) {
        RASURA_TRY(rasura_loader_evict(self->loader, 1U << RASURA_RECORD_UPDATE));
    } else if (!(self->state.marks & RASURA_MARK_FILLED)) {
        return RASURA_OK;
    }
    return rasura_flash_erase(self->device->port, self->device->data);
}

rasura_status rasura_update_confirm(rasura_update *update)
{
    rasura_state *state = &update->state;
    const uint8_t *number = update->plan.fresh.security_number;
    if (rasura_load_le32(number) > rasura_load_le32(state->security_number)) {
        rasura_copy(state->security_number, number, sizeof state->security_number);
    }
    state->marks &= (uint8_t)~RASURA_MARK_TRIAL;
    state->phase = state->setback = state->trial_boots = 0;
    return rasura_update_save(update);
}

static rasura_status arrive(rasura_update *self, const rasura_installation *record)
{
    rasura_state *state = &self->state;
    RASURA_TRY(rasura_journal_write(&self->device->journal, RASURA_RECORD_INSTALL, record,
                                    sizeof *record));
    RASURA_TRY(rasura_loader_allow_writes(self->loader));
    state->marks &= (uint8_t)~(RASURA_MARK_TRIAL | RASURA_MARK_RESTORED | RASURA_MARK_FILLED);
    state->trial_boots = 0;
    if (state->phase == PHASE_RETURNING) {
        state->marks |= RASURA_MARK_REVERTED;
        state->phase = PHASE_IDLE;
    } else if (state->phase == PHASE_RESTORING) {
        RASURA_TRY(rasura_flash_erase(self->device->port, self->loader->staging));
        rasura_loader_wipe_ram(self->loader);
        state->marks = (uint8_t)((state->marks & ~RASURA_MARK_TAMPERED) | RASURA_MARK_RESTORED);
        return rasura_update_confirm(self);
    } else if (self->plan.trial.boots == 0) {
        return rasura_update_confirm(self);
    } else {
        state->marks |= RASURA_MARK_TRIAL;
        state->phase = PHASE_TRIAL;
        state->trial_boots = self->plan.trial.boots;
    }
    return rasura_update_save(self);
}

static rasura_status enter(rasura_update *self, rasura_phase phase)
{
    self->state.phase = (uint8_t)phase;
    rasura_wipe(self->state.steps, sizeof self->state.steps);
    return rasura_update_save(self);
}

static rasura_status turn_back(rasura_update *self, rasura_setback why)
{
    const rasura_installation *old = &self->plan.old;
    if (rasura_load_le32(old->security_number) < rasura_load_le32(self->state.security_number) ||
        !rasura_update_holds(self, self->places.old_image.start, &old->release)) {
        return RASURA_ERROR_NOT_FOUND;
    }
    self->state.setback = (uint8_t)why;
    return enter(self, PHASE_RETURNING);
}

/* A sagging supply can misread flash, so one failure is not enough. */
static int has_arrived(const rasura_update *self, const rasura_release *release)
{
    unsigned looks = 2;
    while (looks && rasura_install_matches(release, self->device) != RASURA_OK) {
        looks--;
    }
    return looks != 0;
}

rasura_status rasura_update_resume(rasura_update *update)
{
    const rasura_state *state = &update->state;
    while (state->phase >= PHASE_SWAPPING) {
        const rasura_installation *record =
            state->phase == PHASE_RETURNING ? &update->plan.old : &update->plan.fresh;
        RASURA_TRY(rasura_install_retire(update->device));
        if (rasura_load_le32(state->steps) == 0) {
            RASURA_TRY(empty_the_rest(update));
        }
        RASURA_TRY(move(update, &record->release));
        if (has_arrived(update, &record->release)) {
            return arrive(update, record);
        }
        if (state->phase != PHASE_SWAPPING) { /* a plain copy, which can be tried again */
            RASURA_TRY(enter(update, (rasura_phase)state->phase));
            return RASURA_ERROR_DIGEST;
        }
        RASURA_TRY(turn_back(update, RASURA_SETBACK_BAD_COPY));
    }
    return RASURA_OK;
}

rasura_status rasura_update_begin(rasura_update *update, rasura_phase phase)
{
    RASURA_TRY(enter(update, phase));
    return rasura_update_resume(update);
}

rasura_status rasura_update_go_back(rasura_update *update, rasura_setback why)
{
    RASURA_TRY(turn_back(update, why));
    return rasura_update_resume(update);
}
