/* Where the ROM hides behind a latch, an application cannot call it. The ROM leaves a hand-over
 * block in RAM instead, with a key that is good for one boot, and the agent answers from that. */
#ifndef RASURA_HANDOVER_H
#define RASURA_HANDOVER_H

#include "rasura/attest.h"
#include "rasura/messages.h"

#ifdef __cplusplus
extern "C" {
#endif

enum {
    RASURA_HANDOVER_READY = 0x31484152, /* "RAH1": a block of this layout, which may grow */
    RASURA_RESTART_ASKED = 0x31524152,  /* "RAR1" */
    RASURA_RESTART_FOR_VISIT = 1,       /* the ROM is to wait for the verifier */
    /* A link's epoch is this many times the boot number, plus those opened before in that boot. */
    RASURA_EPOCHS_A_BOOT = 16
};

/* What the ROM saw at one boot. The boot key is derived from these bytes, so none can be altered.
 * The measurement is the SHA-256 of the image alone; the ROM found the rest of the slot erased. */
typedef struct rasura_boot_claims {
    rasura_evidence evidence;
    rasura_condition condition;
    uint8_t restart_nonce[RASURA_NONCE_BYTES]; /* zeros, unless a RESTART led to this boot */
} rasura_boot_claims;

typedef struct rasura_boot_question {
    rasura_tag tag;
    uint8_t nonce[32];
} rasura_boot_question;

typedef struct rasura_boot_answer {
    rasura_tag tag;
    rasura_boot_claims claims;
    uint8_t mac[RASURA_DIGEST_BYTES]; /* under the boot key, of this tag and the whole question */
} rasura_boot_answer;

/* Asks the application for a restart, at a moment of its choosing. The reply is empty. */
typedef struct rasura_restart_request {
    rasura_tag tag;
    uint8_t flags;
    uint8_t nonce[RASURA_NONCE_BYTES];
    uint8_t mac[RASURA_DIGEST_BYTES]; /* under the boot key, of all before it */
} rasura_restart_request;

/* What the agent leaves for the next boot, in RAM that outlasts a reset. It needs no trust. */
typedef struct rasura_restart_note {
    uint8_t asked[4]; /* RASURA_RESTART_ASKED, or the rest means nothing */
    uint8_t flags;
    uint8_t nonce[RASURA_NONCE_BYTES];
} rasura_restart_note;

typedef struct rasura_handover {
    uint8_t ready[4];
    rasura_restart_note note;
    rasura_hello hello;
    rasura_boot_claims claims;

    /* All zeros if the boots are spent, or if the device shares no key. */
    uint8_t has_keys;
    uint8_t epochs_opened;
    uint8_t boot_key[RASURA_KEY_BYTES];
    uint8_t link_address[4];
    uint8_t link_key[RASURA_LINK_KEY_BYTES];
    uint8_t checkpoint_key[RASURA_KEY_BYTES];

    /* Zeros on a board with no staging, and the last two unless an update replaced an install. */
    rasura_brief brief;
    uint8_t before_id[RASURA_ID_BYTES];
    uint8_t before_checkpoint_key[RASURA_KEY_BYTES];
} rasura_handover;

/* Derives the key of the boot that `claims` describes. The ROM and the verifier both call this. */
void rasura_boot_key(uint8_t out[RASURA_KEY_BYTES], const uint8_t mac_key[RASURA_KEY_BYTES],
                     const rasura_boot_claims *claims);

/* The MAC of an answer to `question`. */
void rasura_boot_answer_mac(uint8_t out[RASURA_DIGEST_BYTES],
                            const uint8_t boot_key[RASURA_KEY_BYTES],
                            const rasura_boot_question *question);

/* The MAC that `request` must end with. */
void rasura_restart_mac(uint8_t out[RASURA_DIGEST_BYTES], const uint8_t boot_key[RASURA_KEY_BYTES],
                        const rasura_restart_request *request);

/* Stands in for the ROM: answers HELLO, BOOT_ATTEST, RESTART, LINK_KEY and BRIEF in place.
 * Without keys, all but the first get NO_KEY. */
RASURA_MUST_CHECK rasura_status rasura_handover_serve(rasura_handover *block,
                                                      rasura_message *message);

/* Whether the verifier has asked for a restart, or the link has run out of epochs. */
int rasura_handover_wants_restart(const rasura_handover *block);

#ifdef __cplusplus
}
#endif

#endif
