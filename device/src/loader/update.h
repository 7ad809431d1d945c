/* The ROM's part in an update. rasura_state holds the phase, so that each change of it is one write
 * together with the order count, the marks and the security number.
 *
 *     IDLE -> SWAPPING -> TRIAL -> IDLE
 *       |        |          |
 *       |        +----------+----> RETURNING -> IDLE
 *       +--> RESTORING -> IDLE
 */
#ifndef RASURA_LOADER_UPDATE_H
#define RASURA_LOADER_UPDATE_H

#include "keys/suites.h"
#include "rasura/bytes.h"
#include "rasura/staging.h"
#include "session.h"

/* A ROM is built with this as 1 or 0, and without holds no code for updates. */
#ifdef RASURA_STAGES
#define STAGES(loader) ((void)(loader), RASURA_STAGES)
#else
#define RASURA_STAGES 1
#define STAGES(loader) ((loader)->staging.length != 0)
#endif

/* Stored in flash. In the last three, the slot is between two images. */
typedef enum rasura_phase {
    PHASE_IDLE = 0,
    PHASE_TRIAL = 1,
    PHASE_SWAPPING = 2,
    PHASE_RETURNING = 3,
    PHASE_RESTORING = 4
} rasura_phase;

/* The journal's record of the last package that passed its checks. */
typedef struct rasura_plan {
    rasura_installation fresh;
    rasura_installation old; /* zeros, if there is nothing to go back to */
    rasura_trial_terms trial;
} rasura_plan;

static inline int rasura_plan_led_to(const rasura_plan *plan, const rasura_installation *current)
{
    return rasura_equal(&plan->fresh, current, sizeof *current);
}

typedef struct rasura_update {
    rasura_state state;
    const rasura_loader *loader;
    const rasura_device *device;
    rasura_staging places;
    rasura_plan plan;
} rasura_update;

/* swap.c */

void rasura_update_load(rasura_update *update, const rasura_loader *loader);

RASURA_MUST_CHECK rasura_status rasura_update_save(const rasura_update *update);

/* Whether flash in staging can be read, and holds this image. */
int rasura_update_holds(const rasura_update *update, const uint8_t *image,
                        const rasura_release *release);

/* Enters a phase in which the slot changes, and sees it through. */
RASURA_MUST_CHECK rasura_status rasura_update_begin(rasura_update *update, rasura_phase phase);

/* Sees such a phase through, if one is under way. After a failure the slot may not run. */
RASURA_MUST_CHECK rasura_status rasura_update_resume(rasura_update *update);

/* Puts the old image back. Returns NOT_FOUND, with nothing changed, unless staging holds it and its
 * security number allows. */
RASURA_MUST_CHECK rasura_status rasura_update_go_back(rasura_update *update, rasura_setback why);

RASURA_MUST_CHECK rasura_status rasura_update_confirm(rasura_update *update);

/* orders.c */

/* Resumes what a cut interrupted, obeys the order in staging, and ends a trial that has failed.
 * Returns the outcome of the order. */
rasura_status rasura_update_obey(const rasura_loader *loader);

/* For a slot that has failed its check. Returns OK if the old image is back. */
RASURA_MUST_CHECK rasura_status rasura_update_fall_back(const rasura_loader *loader);

/* For a retired slot. Returns OK if a move had failed, and has now been seen through. */
RASURA_MUST_CHECK rasura_status rasura_update_retry(const rasura_loader *loader);

/* Before the slot starts: on trial, counts the boot and arms the watchdog. */
void rasura_update_before_start(const rasura_loader *loader);

/* For an install in place, or an erasure. */
RASURA_MUST_CHECK rasura_status rasura_update_forget(const rasura_device *device);

/* Fills in a brief, with its key only if `seed` is not NULL. */
void rasura_update_brief(rasura_brief *out, const rasura_update *update,
                         const rasura_installation *current, const uint8_t *seed);

/* Ends a JOB_STAGE. */
RASURA_MUST_CHECK rasura_status rasura_update_finish(rasura_session *session);

rasura_status rasura_answer_update(rasura_session *session, rasura_message *message);
rasura_status rasura_answer_brief(rasura_session *session, rasura_message *message);

#endif
