/* The agent's part in an update: it takes a package in pieces while the application runs, stores
 * orders for the ROM, and watches a trial's deadline. It has no variables, and needs no trust. */
#ifndef RASURA_UPDATER_H
#define RASURA_UPDATER_H

#include "rasura/handover.h"
#include "rasura/staging.h"

#ifdef __cplusplus
extern "C" {
#endif

enum {
    RASURA_PIECE_MAX_BYTES = 384,
    /* Recorded requests can be replayed until the next order, so only this many may begin a
     * download afresh or replace an order, and then one more each hour. The others get BUSY. */
    RASURA_FRESH_STARTS = 8
};

/* STAGE: begins a transfer, or goes on with the one that has this size and digest. A size of 0
 * drops what is staged, its order too. */
typedef struct rasura_stage_request {
    rasura_tag tag;
    uint8_t size[4];
    uint8_t digest[RASURA_DIGEST_BYTES]; /* SHA-256 of all the pieces */
    uint8_t erase_ahead;                 /* the most sectors to erase now, and not between pieces */
    uint8_t mac[RASURA_DIGEST_BYTES];    /* under the staging key, of all before it */
} rasura_stage_request;

/* The reply to STAGE and to DELIVER. */
typedef struct rasura_stage_status {
    rasura_tag tag;
    uint8_t reached[4]; /* where the next piece is to start */
    uint8_t erased[4];  /* pieces that end by here need no erasing; at most the size */
    uint8_t holds;      /* the rasura_action of the order that waits for a restart, or 0 */
    /* Under the staging key, of this whole reply with the request's MAC in this place. */
    uint8_t mac[RASURA_DIGEST_BYTES];
} rasura_stage_status;

/* PIECE, whose bytes follow. Its reply is the same with no bytes, and the offset reached. */
typedef struct rasura_piece {
    rasura_tag tag;
    uint8_t offset[4];
} rasura_piece;

/* DELIVER: hands the agent an order to store. */
typedef struct rasura_delivery {
    rasura_tag tag;
    rasura_staged_order order;
    uint8_t restart_nonce[RASURA_NONCE_BYTES]; /* behind a latch, as in RESTART */
    uint8_t mac[RASURA_DIGEST_BYTES];          /* under the staging key, of all before it */
} rasura_delivery;

/* The MAC of a STAGE, a DELIVER or the reply to either, over `length` bytes. It keeps
 * strangers from wearing the flash or calling for restarts; no firmware's safety rests on it. */
void rasura_staging_mac(uint8_t out[RASURA_DIGEST_BYTES], const uint8_t key[RASURA_KEY_BYTES],
                        const void *request, size_t length);

typedef struct rasura_updater_config {
    const rasura_port *port; /* needs only its flash */
    rasura_region slot;
    rasura_region staging;
    rasura_handler *ask_rom;     /* carries out the application's own requests */
    rasura_restart_note *note;   /* behind a latch, the hand-over block's; otherwise NULL */
    void *context;               /* for `ask_rom` */
    void (*feed_watchdog)(void); /* between the sectors that it erases or hashes; may be NULL */
} rasura_updater_config;

typedef struct rasura_updater {
    /* Yours to set, at any time. While this is not 0, a confirmation gets BUSY. */
    uint8_t withholds_confirmation;

    /* Private. */
    uint8_t is_briefed;
    uint8_t trial; /* a rasura_trial */
    uint8_t has_given_up;
    uint8_t holds;
    uint8_t wants_restart;
    uint8_t marked; /* how many marks of progress are in flash */
    uint16_t milliseconds;
    uint32_t owed_seconds; /* an hour for each fresh start, less the time since */
    uint32_t seconds_left;
    const rasura_updater_config *config;
    rasura_staging places;
    uint32_t size, reached, erased;
    rasura_writer writer;
} rasura_updater;

/* Call it once in each boot. `config` must outlive the updater. */
void rasura_updater_init(rasura_updater *updater, const rasura_updater_config *config);

/* Answers STAGE, PIECE and DELIVER in place, and any other message with UNSUPPORTED. */
RASURA_MUST_CHECK rasura_status rasura_updater_serve(rasura_updater *updater,
                                                     rasura_message *message);

/* Takes a piece that came some other way. One that does not hold the next byte changes nothing.
 * `updater->reached` then says where to go on. Returns STATE if no transfer is open. */
RASURA_MUST_CHECK rasura_status rasura_updater_put(rasura_updater *updater, uint32_t offset,
                                                   const uint8_t *data, size_t length);

/* Tells it that time has passed. At a trial's deadline it gives the trial up, and returns 1: then
 * restart, whatever the application is doing. */
RASURA_MUST_CHECK int rasura_updater_tick(rasura_updater *updater, uint32_t milliseconds);

/* Whether this image is on trial, and no confirmation is stored yet. */
int rasura_updater_on_trial(const rasura_updater *updater);

/* Gives the trial up, so that the old image comes back at the next restart. STATE if there is none.
 */
RASURA_MUST_CHECK rasura_status rasura_updater_reject(rasura_updater *updater);

/* Whether something waits for a restart. */
int rasura_updater_wants_restart(const rasura_updater *updater);

#ifdef __cplusplus
}
#endif

#endif
