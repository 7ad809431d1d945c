/* The messages that are not orders. As in rasura/command.h, the structures are the format. */
#ifndef RASURA_MESSAGES_H
#define RASURA_MESSAGES_H

#include "rasura/install.h"
#include "rasura/vault.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum rasura_ability {
    RASURA_CAN_EXAMINE = 1,           /* takes EXAMINE */
    RASURA_CAN_RAISE_BAUD = 2,        /* takes BAUD frames, up to `max_baud` */
    RASURA_CAN_ATTEST_BOOT = 8,       /* leaves its agent a boot key, for BOOT_ATTEST and RESTART */
    RASURA_CAN_LOCK_SLOT = 16,        /* keeps applications from writing the slot */
    RASURA_CAN_MARK_TAMPER = 32,      /* remembers a slot that failed its check */
    RASURA_CAN_MAC_ORDERS = 64,       /* is enrolled with a rasura_charter, and takes MAC orders */
    RASURA_CAN_STAGE = 128,           /* installs from its staging region */
    RASURA_CAN_ONLY_MAC_ORDERS = 256, /* takes no signed orders */
    RASURA_CAN_RENEW = 512,           /* takes RENEW */
    RASURA_CAN_REUSE_HELPER = 1024    /* its helper data is locked in: ENROL brings none */
} rasura_ability;

/* The reply to HELLO. Nothing here is authenticated: it tells the verifier what to ask, never what
 * to believe. It grows at its end: a reader takes what is missing as zeros, and ignores what it
 * does not know. The first ROMs stop before `abilities`. */
typedef struct rasura_hello {
    rasura_tag tag;
    uint8_t enrolment;
    uint8_t board[8];
    uint8_t suites; /* one bit for each that this ROM holds; likewise the next two */
    uint8_t protocols;
    uint8_t hashes;
    uint8_t device_id[RASURA_ID_BYTES];
    uint8_t generation[4];
    uint8_t version[RASURA_VERSION_BYTES];
    uint8_t nonce[RASURA_NONCE_BYTES];
    uint8_t abilities[4]; /* of rasura_ability */
    uint8_t max_baud[4];
    uint8_t exposure; /* of rasura_exposure */
} rasura_hello;

/* The reply to SHARED_KEYS, whose request is its tag alone. */
typedef struct rasura_shared_keys {
    rasura_tag tag;
    uint8_t mac_key[RASURA_KEY_BYTES];
    uint8_t link_root[RASURA_KEY_BYTES];
    uint8_t first_key[RASURA_DIGEST_BYTES]; /* the public half of one-time key 0, or zeros */
    uint8_t order_key[RASURA_KEY_BYTES];
} rasura_shared_keys;

/* The reply to LINK_KEY, whose request is its tag alone. Each has an epoch of its own. */
typedef struct rasura_link_grant {
    rasura_tag tag;
    uint8_t address[4];
    uint8_t epoch[4];
    uint8_t key[RASURA_LINK_KEY_BYTES];
} rasura_link_grant;

typedef enum rasura_trial {
    RASURA_TRIAL_NONE = 0,
    RASURA_TRIAL_RUNNING = 1,
    RASURA_TRIAL_STRANDED = 2, /* it failed, but there was no image to go back to */
    RASURA_TRIAL_CONFIRMED = 3 /* behind a latch, whose ROM will see that at the next reset */
} rasura_trial;

typedef enum rasura_brief_occasion {
    RASURA_BRIEF_PLAIN = 0,
    RASURA_BRIEF_WITH_KEY = 1,
    RASURA_BRIEF_CONFIRMED = 2 /* a confirmation has just been stored */
} rasura_brief_occasion;

/* BRIEF asks for what an agent must know to take part in updates. */
typedef struct rasura_brief_request {
    rasura_tag tag;
    uint8_t occasion;
} rasura_brief_request;

typedef struct rasura_brief {
    rasura_tag tag;
    uint8_t trial; /* a rasura_trial */
    uint8_t trial_seconds[4];
    uint8_t order_count[4];
    uint8_t install_id[RASURA_ID_BYTES];
    uint8_t staging_key[RASURA_KEY_BYTES];
} rasura_brief;

/* Both request and reply of VAULT. */
typedef struct rasura_vault_call {
    rasura_tag tag;
    uint8_t request;
    rasura_vault_state state;
} rasura_vault_call;

#ifdef __cplusplus
}
#endif

#endif
