/* What a ROM remembers of its owner and its past. It is one record, so it changes all at once. */
#ifndef RASURA_STATE_H
#define RASURA_STATE_H

#include "rasura/device.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum rasura_mark {
    RASURA_MARK_TAMPERED = 1, /* the slot has failed its check since the last restore */
    RASURA_MARK_TRIAL = 2,    /* the install is not confirmed yet */
    RASURA_MARK_REVERTED = 4, /* the last update gave way to the install before it */
    RASURA_MARK_RESTORED = 8, /* this install followed an erasure by order */
    RASURA_MARK_FILLED = 16,  /* the data region holds fill, so the next install erases it */
    RASURA_MARK_VACANT = 32,  /* it was given up, and awaits a new owner */
    RASURA_MARK_UNLOCKED = 64 /* that owner has enrolled it, and not locked it yet */
} rasura_mark;

typedef struct rasura_state {
    uint8_t marks; /* of rasura_mark */
    /* These four belong to updates, and are zeros on a board with no staging. */
    uint8_t setback;     /* a rasura_setback */
    uint8_t trial_boots; /* that are left */
    uint8_t phase;
    uint8_t steps[4];           /* of that phase, that are done */
    uint8_t order_count[4];     /* every order that changes the device raises it first */
    uint8_t security_number[4]; /* the highest of any install that was confirmed */
    uint8_t release_key[RASURA_RELEASE_KEY_BYTES];
} rasura_state;

/* A state that is missing, or cannot be read, is tampered, has spent every count, and admits no
 * package. */
void rasura_state_read(rasura_state *out, const rasura_device *device);

RASURA_MUST_CHECK rasura_status rasura_state_write(const rasura_device *device,
                                                   const rasura_state *state);

/* Raises the order count of `state`, for the caller to write. STALE unless it was `count`. */
RASURA_MUST_CHECK rasura_status rasura_state_count(rasura_state *state, const uint8_t count[4]);

/* Raises the count and writes it, for an order that was fresh by the device's nonce. Without
 * isolation it does nothing. */
RASURA_MUST_CHECK rasura_status rasura_state_obey(const rasura_device *device);

/* Of rasura_mark. A device without isolation keeps none. */
uint8_t rasura_state_marks(const rasura_device *device);

/* Clears and then sets marks, and writes only if that changes them. Without isolation it does
 * nothing. */
RASURA_MUST_CHECK rasura_status rasura_state_mark(const rasura_device *device, uint8_t clear,
                                                  uint8_t set);

#ifdef __cplusplus
}
#endif

#endif
