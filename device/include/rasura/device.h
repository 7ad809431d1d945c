/* A device's identity: what enrolment writes and locks, and the seed that its keys come from. */
#ifndef RASURA_DEVICE_H
#define RASURA_DEVICE_H

#include "rasura/journal.h"
#include "rasura/keys.h"

#ifdef __cplusplus
extern "C" {
#endif

enum {
    RASURA_ID_BYTES = 16,
    RASURA_DIGEST_BYTES = 32,
    RASURA_VERIFIER_KEY_BYTES = 60,     /* the root: an HSS public key in every suite */
    RASURA_WORKING_KEY_BYTES = 68,      /* an XMSS public key, or an HSS one and then zeros */
    RASURA_IDENTITY_FORMAT = 1,         /* of the first ROM: a rasura_identity alone */
    RASURA_IDENTITY_FORMAT_CHARTER = 3, /* the pages start with a rasura_charter */
    RASURA_RELEASE_KEY_BYTES = 32,      /* SLH-DSA-SHA2-128s */
    RASURA_FACTORY_ID_BYTES = 16,
    RASURA_SUITE_LMS = 1,
    RASURA_SUITE_XMSS = 2
};

typedef enum rasura_option {
    RASURA_OPTION_MAC = 1,
    RASURA_OPTION_SIGNATURE = 2,
    RASURA_OPTION_FAST_BOOT = 4, /* start an installed slot without hashing it first */
    /* Orders end with a MAC and not a signature, and firmware needs the release key's approval. */
    RASURA_OPTION_MAC_ORDERS = 8
} rasura_option;

/* The start of the identity pages. Their last unit is the lock. */
typedef struct rasura_identity {
    uint8_t format;
    uint8_t suite;
    uint8_t one_time_type; /* of the device's keys: the LM-OTS type code, or log2(w) for WOTS+ */
    uint8_t options;
    uint8_t device_id[RASURA_ID_BYTES];
    uint8_t root_key[RASURA_VERIFIER_KEY_BYTES];
} rasura_identity;

/* What follows the tag of ENROL, before any helper data and the CRC-32. */
typedef struct rasura_charter {
    rasura_identity identity;                      /* with MAC orders, its root key is zeros */
    uint8_t release_key[RASURA_RELEASE_KEY_BYTES]; /* the first; zeros with signed orders */
    /* The host's randomness, which the ROM mixes with its own into the device's secret. The pages
     * hold that secret here, unless there is isolation: it is then a salt, in the journal. */
    uint8_t entropy[RASURA_KEY_BYTES];
} rasura_charter;

/* Where things are. */
typedef struct rasura_device {
    const rasura_port *port;
    rasura_journal journal;
    rasura_region identity;
    rasura_region slot;
    rasura_region data; /* not measured; an update keeps it, a restore empties it */
    rasura_region puf;  /* empty if the board has none */
    /* Set only if applications can reach neither identity nor journal, and there is no PUF. The
     * seed is then bound to this in its place. */
    void (*factory_id)(uint8_t out[RASURA_FACTORY_ID_BYTES]);
} rasura_device;

typedef enum rasura_enrolment {
    RASURA_BLANK = 0,
    RASURA_UNLOCKED = 1, /* an identity is written, and can still be replaced */
    RASURA_LOCKED = 2
} rasura_enrolment;

rasura_enrolment rasura_device_enrolment(const rasura_device *device);

/* Whether the identity pages are locked for life. A later owner then brings no helper data. */
int rasura_device_keeps_pages(const rasura_device *device);

/* Meaningful unless the device is blank. It may point into the journal: keep it over no write. */
const rasura_identity *rasura_device_identity(const rasura_device *device);

/* Draws a new secret, and replaces the identity and the journal. `pages` is a rasura_charter, any
 * helper data and a CRC-32; this overwrites its entropy. */
RASURA_MUST_CHECK rasura_status rasura_device_enrol(const rasura_device *device, uint8_t *pages,
                                                    size_t length);

/* Makes the identity permanent, if it is the one with this id. May be repeated. */
RASURA_MUST_CHECK rasura_status rasura_device_lock(const rasura_device *device,
                                                   const uint8_t device_id[RASURA_ID_BYTES]);

/* Rebuilds the seed, which the caller wipes. */
RASURA_MUST_CHECK rasura_status rasura_device_seed(uint8_t seed[RASURA_KEY_BYTES],
                                                   const rasura_device *device);

#ifdef __cplusplus
}
#endif

#endif
