/* An enrolled device on a bench, and the verifier that owns it. */
#ifndef RASURA_TESTS_OWNER_H
#define RASURA_TESTS_OWNER_H

#include "bench.h"
#include "rasura/install.h"
#include "rasura/puf.h"

enum {
    OWNER_GENERATION = 7,
    OWNER_PAGES_BYTES = sizeof(rasura_charter) + RASURA_PUF_HELPER_BYTES + RASURA_WORD_BYTES
};

/* It points into itself: to save and restore the device, copy `board` and `authority`. */
typedef struct owned {
    bench board;
    rasura_port port;
    rasura_device device;
    rasura_authority authority;
    uint8_t sram[RASURA_PUF_SRAM_BYTES];
    uint8_t pages[OWNER_PAGES_BYTES]; /* what enrolment writes */
    uint8_t order_key[RASURA_KEY_BYTES];
    uint8_t mac_key[RASURA_KEY_BYTES]; /* only after an enrolment over the line */
    uint8_t bytes[RASURA_MAILBOX_BYTES];
} owned;

extern const uint8_t owner_release_key[RASURA_RELEASE_KEY_BYTES];

/* Sets up a blank device, and the pages that would enrol it with these options. */
void owner_prepare(owned *self, uint8_t options);

/* Whether `pages` asks for MAC orders. */
int owner_takes_macs(const owned *self);

/* Writes the CRC of `pages` at this offset, and returns their length. */
size_t owner_close_pages(owned *self, size_t crc_at);

/* Prepares a device, enrols it, locks it and, with signed orders, moves it to OWNER_GENERATION. */
void owner_enrol(owned *self, uint8_t options);

/* These put a message in `self->bytes`. One one-time key signs them all, as only a test may. */
rasura_message owner_certify(owned *self, uint32_t generation);

/* Signs the `size` bytes that are there already or, with MAC orders, adds their MAC. */
rasura_message owner_sign(owned *self, size_t size);

/* `request` starts with a rasura_command, which this fills in. */
rasura_message owner_command(owned *self, rasura_message_type type, void *request, size_t size);

#endif
