/* Sealed packets between a device and its gateway. docs/formats.md gives the bytes.
 *
 *     rasura_link link;
 *     uint8_t packet[sizeof reading + RASURA_LINK_OVERHEAD];
 *     if (rasura_link_init(&link, key, address, &journal) == RASURA_OK &&
 *         rasura_link_seal(&link, packet, &reading, sizeof reading) == RASURA_OK) {
 *         radio_send(packet, sizeof packet);
 *     }
 */
#ifndef RASURA_LINK_H
#define RASURA_LINK_H

#include "rasura/journal.h"

#ifdef __cplusplus
extern "C" {
#endif

enum {
    RASURA_LINK_ADDRESS_BITS = 20,
    RASURA_LINK_MAX_DATA = 1024,
    RASURA_LINK_HEADER_BYTES = 12,
    RASURA_LINK_OVERHEAD = 28,
    RASURA_LINK_COMPACT_MAX_DATA = 48,
    RASURA_LINK_COMPACT_HEADER_BYTES = 8,
    RASURA_LINK_COMPACT_OVERHEAD = 16,
    RASURA_LINK_DOWNLINK_OVERHEAD = 35,
    RASURA_LINK_CONTROL_BYTES = 43 /* holds any acknowledgement, challenge or reply */
};

/* Never copy a link, and never let a checkpoint save one: both would repeat nonces. */
typedef struct rasura_link {
    uint32_t epoch;    /* 0 while the link is closed */
    uint32_t sequence; /* of the packet sealed last; the first of an epoch is 1 */

    /* Private. */
    uint32_t address;
    uint32_t last_command;
    uint32_t last_acknowledgement;
    const uint8_t *key;
    rasura_status (*suite)(const struct rasura_link *link, uint8_t *packet, size_t length);
} rasura_link;

/* Opens a link with the `ascon` suite, in a new epoch, which costs one record in the journal.
 * Call it after every reset and every resumed checkpoint. If it fails, the link stays closed.
 *
 * `key` belongs to this device alone, and must stay in place while the link is in use.
 * `address` names the device to its gateway, and is below 2^20.
 * The journal must last as long as the key: if you erase it, change the key. */
RASURA_MUST_CHECK rasura_status rasura_link_init(rasura_link *link, const uint8_t key[16],
                                                 uint32_t address, const rasura_journal *journal);

/* The same with the `hash` suite, which needs only SHA-256. A key serves one suite. No suite
 * resists power analysis. */
RASURA_MUST_CHECK rasura_status rasura_link_init_hash(rasura_link *link, const uint8_t key[32],
                                                      uint32_t address,
                                                      const rasura_journal *journal);

/* Opens an `ascon` link in an epoch that is counted elsewhere, as by the ROM. It must be above any
 * that this key has had. On a challenge, call this again, and give `reply` no journal. */
RASURA_MUST_CHECK rasura_status rasura_link_init_at(rasura_link *link, const uint8_t key[16],
                                                    uint32_t address, uint32_t epoch);

/* Writes a packet of `length` + RASURA_LINK_OVERHEAD bytes. `data` lies outside `packet`, or
 * RASURA_LINK_HEADER_BYTES into it. To repeat a packet, send the same bytes again.
 * STATE means that the link is closed, or has sealed 2^32 - 1 packets: call `init`. */
RASURA_MUST_CHECK rasura_status rasura_link_seal(rasura_link *link, uint8_t *packet,
                                                 const void *data, size_t length);

/* The same with the RASURA_LINK_COMPACT_ sizes: 48 bytes in 64, under a tag of 8. The two mix
 * freely. If acknowledgements stop, send a full packet: the gateway never passes one over. */
RASURA_MUST_CHECK rasura_status rasura_link_seal_compact(rasura_link *link, uint8_t *packet,
                                                         const void *data, size_t length);

typedef enum rasura_link_event {
    RASURA_LINK_NOTHING = 0,
    RASURA_LINK_COMMAND = 1,         /* `data` is for the application */
    RASURA_LINK_ACKNOWLEDGEMENT = 2, /* see `rasura_link_acknowledges` */
    RASURA_LINK_CHALLENGE = 3,       /* `rasura_link_reply` deals with it */
    RASURA_LINK_REPEAT = 4           /* the last command again, without its data */
} rasura_link_event;

typedef struct rasura_link_message {
    rasura_link_event event;
    uint8_t *data; /* inside the packet */
    size_t length;
} rasura_link_message;

/* Authenticates and decrypts a downlink in place. On failure the link is unchanged, the packet
 * holds no plaintext, and the event is NOTHING, or REPEAT with the status STALE. */
RASURA_MUST_CHECK rasura_status rasura_link_open(rasura_link *link, rasura_link_message *message,
                                                 uint8_t *packet, size_t length);

/* Call this after every `open`, once you have acted on the message, and send the `*length` bytes
 * that it writes, if any: the receipt for a command, or the answer to a challenge. A challenge
 * opens a new epoch, so seal unacknowledged data afresh. `packet` may be the one just opened. */
RASURA_MUST_CHECK rasura_status rasura_link_reply(rasura_link *link,
                                                  uint8_t packet[RASURA_LINK_CONTROL_BYTES],
                                                  size_t *length,
                                                  const rasura_link_message *message,
                                                  const rasura_journal *journal);

/* Returns 1 if the message says that the gateway has stored the packet with this sequence number,
 * in this epoch. One acknowledgement speaks for the last 32. */
RASURA_MUST_CHECK int rasura_link_acknowledges(const rasura_link_message *message,
                                               uint32_t sequence);

#ifdef __cplusplus
}
#endif

#endif
