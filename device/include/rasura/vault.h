/* The little that a checkpoint must keep where an attacker cannot reach it: its key, an epoch, and
 * a mark that names the newest save. On a board with isolation the ROM is the vault. */
#ifndef RASURA_VAULT_H
#define RASURA_VAULT_H

#include "rasura/journal.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct rasura_vault_mark {
    uint8_t slot;
    uint8_t idle_erased; /* the slot for the next whole save is erased */
    uint8_t reinstalled; /* an install emptied the log, and nothing was saved since */
    uint8_t reserved;    /* in a reply during a trial: 1 + the slot of the install before */
    uint8_t length[4];   /* of what is saved in the slot; 0 if nothing is */
    uint8_t nonce[12];   /* of the last save there */
} rasura_vault_mark;

typedef enum rasura_vault_trust {
    RASURA_VAULT_UNTRUSTED = 0, /* an attacker could roll all of it back */
    RASURA_VAULT_TRUSTED = 1,
    RASURA_VAULT_TRUSTED_EPOCH = 2 /* all but the epoch */
} rasura_vault_trust;

typedef struct rasura_vault_state {
    rasura_vault_mark mark;
    uint8_t epoch[4];
    uint8_t writes[4]; /* marks stored under this key */
    uint8_t install_id[16];
    uint8_t key[32];
    uint8_t trusted; /* a rasura_vault_trust */
} rasura_vault_state;

typedef enum rasura_vault_request {
    RASURA_VAULT_READ = 0,
    RASURA_VAULT_MARK = 1,      /* store the mark, atomically */
    RASURA_VAULT_NEW_EPOCH = 2, /* the same, and move to an epoch never used before */
    /* Read the state in which an earlier install left its save, while this one has made none. */
    RASURA_VAULT_BEFORE = 3
} rasura_vault_request;

/* Carries out a request and fills in all of `state`. */
typedef rasura_status rasura_vault(const void *context, rasura_vault_request request,
                                   rasura_vault_state *state);

/* A vault in a journal. */
typedef struct rasura_vault_store {
    const rasura_journal *journal;
    /* 16 bytes that change with every install. A change empties the log and replaces the key. */
    const uint8_t *install_id;
    /* NULL if the journal is trusted storage: the key is then drawn at random and kept there.
     * Otherwise 32 secret bytes, different on every device. */
    const uint8_t *provisioned_key;
    /* After an update, the id of the install that it replaced; or NULL. */
    const uint8_t *before_id;
    /* That install may come back, so its save must stay. */
    uint8_t is_on_trial;
} rasura_vault_store;

/* A rasura_vault whose context is a rasura_vault_store. */
RASURA_MUST_CHECK rasura_status rasura_vault_in_journal(const void *store,
                                                        rasura_vault_request request,
                                                        rasura_vault_state *state);

#ifdef __cplusplus
}
#endif

#endif
