/* A device in the field, with the real loader and updater on a bench, and its verifier. Each start
 * of the application aborts unless the slot holds exactly one of the releases. */
#ifndef RASURA_TESTS_FIELD_H
#define RASURA_TESTS_FIELD_H

#include "../support/bench.h"
#include "../support/check.h"
#include "rasura/loader.h"
#include "rasura/updater.h"

enum {
    FIELD_SHAPES = 6,
    FIELD_LATCH = 0, /* two of them */
    FIELD_CALLABLE = 2,
    FIELD_SLOT_BYTES = 16384, /* at most */
    FIELD_BOOTS = 3,
    FIELD_SECONDS = 600,
    FIELD_WATCHDOG_SECONDS = 30,

    /* Releases, by rank and security number. The second is the largest and the third the least. */
    OLD = 1,
    NEW = 2,
    NEXT = 3
};

/* Assigning one to another saves or restores the whole device. */
typedef struct fielded {
    bench board;
    uint8_t ram[1024];
    rasura_handover block;
    rasura_updater updater;
    int running;       /* which release, or 0 */
    uint32_t watchdog; /* as armed at this boot */
    unsigned feedings;
    unsigned waits; /* how often a loader with nothing to start may still wait for a verifier */
} fielded;

typedef struct parcel {
    uint8_t bytes[RASURA_PACKAGE_HEAD_BYTES + FIELD_SLOT_BYTES];
    uint32_t size;
    rasura_staged_order order;
} parcel;

extern fielded field;
extern rasura_loader field_loader;
extern rasura_device field_device;
extern rasura_staging field_places;
extern rasura_stage_status field_status; /* the last reply to STAGE or DELIVER */

/* Enrols a device of this shape, installs OLD in it, writes its data region, and starts it.
 * Returns the shape's name. */
const char *field_deploy(unsigned shape);

/* Restores power and resets. Returns the release that starts, or 0. */
int field_boot(void);

rasura_condition field_condition(void);
int field_has_its_data(void);

/* Makes a release's package and order for the present count. The install id starts with `release`.
 */
void field_pack(parcel *out, int release, rasura_action action);

/* Makes the signature and the order's subject fit the manifest, and then the MAC fit the order. */
void field_sign(parcel *self);
void field_authenticate(rasura_staged_order *order);

rasura_staged_order field_confirmation(int release);

/* Through the agent. */
rasura_stage_request field_stage_request(const parcel *self);
rasura_delivery field_delivery(const rasura_staged_order *order);
rasura_status field_ask(const void *request, size_t length);
rasura_status field_stage(const parcel *self);
rasura_status field_download(const parcel *self, size_t piece_bytes);
rasura_status field_deliver(const rasura_staged_order *order);
rasura_status field_send(const parcel *self); /* a download, and then its order */

/* As malware would, with no agent. */
void field_plant(const parcel *self);

/* A visit: resets, sends the order and any package, and lets the slot start. Returns the first
 * refusal. */
rasura_status field_visit(const rasura_staged_order *order, const parcel *package);

#endif
