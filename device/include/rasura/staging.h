/* The staging region, where the agent leaves a package and its order for the ROM. Any application
 * can write it, so the ROM believes nothing there. As in rasura/command.h, the structures are the
 * format.
 *
 *   before a swap   | orders | manifest, signature | new image ...      |
 *   after it        | orders | old image ...                            |
 */
#ifndef RASURA_STAGING_H
#define RASURA_STAGING_H

#include "rasura/install.h"

#ifdef __cplusplus
extern "C" {
#endif

enum {
    /* What comes before the image in a package. */
    RASURA_PACKAGE_HEAD_BYTES = 136 + RASURA_SLHDSA_SIGNATURE_BYTES
};

typedef enum rasura_action {
    RASURA_ACTION_INSTALL = 1,
    /* Erases slot, data and RAM, installs for good, and erases staging. In the staged package, the
     * signature of a rasura_consent, whose subject is the order's, replaces that of the manifest.
     */
    RASURA_ACTION_RESTORE = 2,
    /* Ends the trial of `terms.install_id`. The other fields are zeros. It raises no count. */
    RASURA_ACTION_CONFIRM = 3
} rasura_action;

typedef struct rasura_trial_terms {
    uint8_t boots; /* how often the image may start unconfirmed; with 0 there is no trial */
    uint8_t reserved[3];
    uint8_t seconds[4];          /* in each boot, before the agent gives up; 0 for no deadline */
    uint8_t watchdog_seconds[4]; /* 0 for none; a chip with a shorter limit takes that */
} rasura_trial_terms;

/* UPDATE. Its MAC follows. */
typedef struct rasura_update_order {
    rasura_counted order;
    uint8_t action;
    rasura_install_terms terms; /* the one flag that it takes is RASURA_INSTALL_DOWNGRADE */
    rasura_trial_terms trial;
    uint8_t size[4];                      /* of the whole package */
    uint8_t subject[RASURA_DIGEST_BYTES]; /* SHA-256 of its manifest */
} rasura_update_order;

typedef struct rasura_staged_order {
    rasura_update_order update;
    uint8_t mac[RASURA_DIGEST_BYTES];
} rasura_staged_order;

/* Why the last order did not leave its image running. Any lower number is the negated status with
 * which the ROM refused the package, and 0 says that nothing went wrong.
 *
 * To end a trial, an agent stores DEADLINE or REJECTED as the one byte of an order. That needs no
 * MAC, since it could as well spend the boots. */
typedef enum rasura_setback {
    RASURA_SETBACK_BOOTS_SPENT = 32, /* it crashed, hung or lost power at each boot of its trial */
    RASURA_SETBACK_DEADLINE = 33,    /* it ran, and no confirmation came */
    RASURA_SETBACK_REJECTED = 34,    /* by the application itself */
    RASURA_SETBACK_BAD_COPY = 35,    /* the slot did not hold it after the swap */
    RASURA_SETBACK_BAD_SLOT = 36,    /* the slot failed its check later */
    RASURA_SETBACK_NO_WAY_BACK = 37  /* the trial failed, and so did the old image's check */
} rasura_setback;

/* Where things are in staging. */
typedef struct rasura_staging {
    rasura_region orders;    /* its first sector, which starts with the one order */
    rasura_region old_image; /* all the rest */
    /* The end of the rest: all of it, unless sectors are so large that the image must lie further
     * on, for a swap to erase none of it too early. */
    rasura_region package;
} rasura_staging;

void rasura_staging_divide(rasura_staging *out, const rasura_port *port, rasura_region slot,
                           rasura_region staging);

#ifdef __cplusplus
}
#endif

#endif
