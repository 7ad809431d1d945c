/* The real loader on a bench, and a verifier at the other end of its line. The loader runs in a
 * thread of its own, but only while the test waits for it, so every run is the same. */
#ifndef RASURA_TESTS_VISITOR_H
#define RASURA_TESTS_VISITOR_H

#include "owner.h"
#include "rasura/loader.h"
#include "rasura/ownership.h"

enum {
    VISITOR_RAM_BYTES = 6144,
    VISITOR_BANK_BYTES = 256,
    VISITOR_BAUD = 115200,
    VISITOR_MAX_BAUD = 1000000,
    VISITOR_KNOCK_MS = 4,
    VISITOR_IMAGE_BYTES = 64
};

typedef struct visited {
    owned owner;
    rasura_loader loader;
    rasura_handover block;
    uint8_t *ram; /* on the heap, like the second bank, so that ASan knows where they end */
    uint8_t *bank;
    uint8_t chip_id;
    uint8_t exposure;
    uint32_t baud;
    uint16_t waits_ms; /* how long the loader is ready to wait for the next byte */
    int has_left;      /* for the application */

    /* The last answer. */
    uint32_t value;
    uint8_t reply[RASURA_MAILBOX_BYTES];
    size_t reply_length;
} visited;

extern visited rom;

typedef enum visitor_kind {
    VISITOR_PUF = 0,
    VISITOR_LATCH = 1,
    VISITOR_OPEN = 2, /* no isolation */
    /* To add to one of those. */
    VISITOR_SIGNED = 4,   /* takes signed orders, and not MACs */
    VISITOR_NO_RANDOM = 8 /* has no random source */
} visitor_kind;

/* Sets up a blank device of a visitor_kind, and resets it. */
void visitor_unbox(int kind);

/* Enrols the device with `rom.owner.pages`, takes its keys, and locks it. `keys` may be NULL. */
rasura_status visitor_take(rasura_shared_keys *keys);

/* Both of those, for the MAC check. With signed orders it then moves to OWNER_GENERATION. */
void visitor_enrol(rasura_shared_keys *keys, int kind);

/* The same, and then installs an image that is all 1. */
void visitor_deploy(rasura_shared_keys *keys, int kind);

/* Writes to the start of the data region, as an application would. */
void visitor_scribble_on_data(void);

/* Ends any run of the loader, and runs a new one until it waits for the line or leaves. */
void visitor_reset(void);

/* Ends any run of the loader. */
void visitor_power_off(void);

/* Lets one wait for the line time out. */
void visitor_silence(void);

/* Resets, and keeps silent. Returns 1 if the application starts. */
int visitor_boot(void);

void visitor_bytes(const uint8_t *bytes, size_t length);

/* These return the status of the answer, or TIMEOUT if there is none. */
rasura_status visitor_frame(int operation, uint32_t value, const void *body, size_t length);
rasura_status visitor_message(const void *message, size_t length);
rasura_status visitor_bare(rasura_message_type type);

/* Signs and sends a command. Unless it attests, it is given the device's nonce. */
rasura_status visitor_command(rasura_message_type type, void *request, size_t size);

/* Sends an order that starts with a rasura_counted, which this fills in. */
rasura_status visitor_counted(rasura_message_type type, void *request, size_t size, uint32_t count);

/* Sends a statement and its signature by `key`. */
rasura_status visitor_approve(const void *statement, size_t length, const uint8_t key[32]);

/* The order for VISITOR_IMAGE_BYTES, all of `fill`, which is also the first byte of the install id
 * and of the link salt. */
rasura_install_order visitor_order(uint8_t fill, uint8_t flags);

/* Sends that order, or its like for signed orders, and then the image. */
rasura_status visitor_deliver(rasura_install_order *order);

/* All of an install, with the approval that MAC orders need. */
rasura_status visitor_install(uint8_t fill, uint8_t flags);

/* Proves both memories erased, by PoSE_random. */
rasura_status visitor_erase(void);

/* The state and its order count, read straight from flash. */
rasura_state visitor_state(void);
uint32_t visitor_count(void);

/* Orders the device to keep a record that is all `fill`. */
rasura_status visitor_write_record(uint8_t fill, uint32_t order_count);

/* Returns NULL unless the answer is under the owner's MAC key. */
const rasura_record_answer *visitor_read_record(void);

/* All of an install of this security number, with a downgrade allowed. */
rasura_status visitor_install_number(uint8_t fill, uint8_t security_number);

#endif
