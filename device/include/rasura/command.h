/* Messages, and the one path by which an order is accepted, whether signed or under a MAC.
 * The structures are the wire format: bytes only, numbers little-endian. */
#ifndef RASURA_COMMAND_H
#define RASURA_COMMAND_H

#include "rasura/device.h"
#include "rasura/wire.h"

#ifdef __cplusplus
extern "C" {
#endif

enum {
    RASURA_MESSAGE_VERSION = 1,
    RASURA_MESSAGE_REPLY = 0x80, /* set in the type of a reply */
    RASURA_NONCE_BYTES = 16,
    /* Holds any command with its signature, and any reply. */
    RASURA_MAILBOX_BYTES = 5376
};

typedef enum rasura_message_type {
    RASURA_MESSAGE_HELLO = 1,
    RASURA_MESSAGE_READ_SRAM = 2, /* a bare tag, answered with the PUF's SRAM */
    RASURA_MESSAGE_ENROL = 3,
    RASURA_MESSAGE_LOCK = 4, /* with the device id */
    RASURA_MESSAGE_GENERATION = 5,
    RASURA_MESSAGE_ATTEST = 6,
    RASURA_MESSAGE_ERASE = 7,
    RASURA_MESSAGE_INSTALL = 8,
    RASURA_MESSAGE_NEXT_KEY = 9, /* what a device's one-time key signs; never sent whole */
    RASURA_MESSAGE_EXAMINE = 10, /* ATTEST, with the device's condition under the MAC */
    RASURA_MESSAGE_SHARED_KEYS = 11,
    RASURA_MESSAGE_BOOT_ATTEST = 12,
    RASURA_MESSAGE_RESTART = 13,
    RASURA_MESSAGE_APPROVE = 14, /* with a statement of rasura/package.h */
    RASURA_MESSAGE_TRANSFER = 15,
    RASURA_MESSAGE_READ_RECORD = 16,
    RASURA_MESSAGE_WRITE_RECORD = 17,
    RASURA_MESSAGE_RENEW = 18,
    RASURA_MESSAGE_STAGE = 20,
    RASURA_MESSAGE_PIECE = 21,
    RASURA_MESSAGE_DELIVER = 22,
    RASURA_MESSAGE_UPDATE = 23,

    /* Set in the type of a request that only the application itself may make, since its reply
     * holds keys. The ROM takes none from the wire, and an agent must forward none. */
    RASURA_MESSAGE_LOCAL = 0x40,
    RASURA_MESSAGE_LINK_KEY = 0x41,
    RASURA_MESSAGE_VAULT = 0x42,
    RASURA_MESSAGE_SECURE_CHECKPOINT = 0x43,
    RASURA_MESSAGE_BRIEF = 0x44
} rasura_message_type;

/* Starts everything that is sent, signed or MACed. */
typedef struct rasura_tag {
    uint8_t type;
    uint8_t version;
} rasura_tag;

/* Starts an order that needs no freshness, or gets it from the device's nonce. An order ends with
 * the verifier's signature or, with MAC orders, the HMAC-SHA-256 of all before it, under the order
 * key. */
typedef struct rasura_command {
    rasura_tag tag;
    uint8_t device_id[RASURA_ID_BYTES];
    uint8_t generation[4]; /* 0 with MAC orders */
} rasura_command;

/* Starts an order that is fresh by the order count, and so can wait. It always ends with a MAC. */
typedef struct rasura_counted {
    rasura_tag tag;
    uint8_t device_id[RASURA_ID_BYTES];
    uint8_t order_count[4]; /* what the device holds before it obeys */
} rasura_counted;

/* Renews the allowance of rasura/allowance.h. */
typedef struct rasura_renewal {
    rasura_command command;
    uint8_t device_nonce[RASURA_NONCE_BYTES];
} rasura_renewal;

/* A working key of the verifier, for which its root key has vouched. */
typedef struct rasura_generation {
    uint8_t number[4]; /* 0 if there is none yet */
    uint8_t key[RASURA_WORKING_KEY_BYTES];
} rasura_generation;

/* Whose commands the device obeys now. It lives in the ROM's private memory. */
typedef struct rasura_authority {
    const rasura_device *device;
    union {
        rasura_generation generation;          /* with signed orders */
        uint8_t approved[RASURA_DIGEST_BYTES]; /* the SHA-256 of the last statement that verified */
    } held;
    uint8_t nonce[RASURA_NONCE_BYTES];
    uint8_t nonce_unspent;
    uint8_t boot_number[4]; /* for the nonces of a chip with no random source */
} rasura_authority;

/* Starts from the generation in trusted storage, or from none on a board without it. */
void rasura_authority_load(rasura_authority *authority, const rasura_device *device);

/* Moves to a higher generation. The request is a tag, a rasura_generation and the root key's
 * signature of both, and the reply is empty.
 * A bare tag changes nothing, and is answered with a tag and the current rasura_generation. */
RASURA_MUST_CHECK rasura_status rasura_authority_advance(rasura_authority *authority,
                                                         rasura_message *message);

/* Draws the nonce that the next ERASE, INSTALL or RENEW must repeat. */
RASURA_MUST_CHECK rasura_status rasura_authority_challenge(uint8_t out[RASURA_NONCE_BYTES],
                                                           rasura_authority *authority);

/* Whether the device has an identity, and that calls for MAC orders. */
int rasura_device_takes_macs(const rasura_device *device);

/* Copies the first `size` bytes of `message` to `out`, which starts with a rasura_command, and
 * checks the copy: its type, its addressee, and the signature or MAC that makes up the rest. If
 * that holds, `seed` is the device's, for the caller to wipe. It may be NULL only with signed
 * orders. */
RASURA_MUST_CHECK rasura_status rasura_command_open(void *out, size_t size,
                                                    rasura_message_type type,
                                                    const rasura_authority *authority,
                                                    const rasura_message *message, uint8_t *seed);

/* The same, for a command that changes the device. The device must be locked, and the bytes after
 * the rasura_command must be its nonce, which this spends. Call
 * rasura_state_obey before acting on it. */
RASURA_MUST_CHECK rasura_status rasura_command_open_once(void *out, size_t size,
                                                         rasura_message_type type,
                                                         rasura_authority *authority,
                                                         const rasura_message *message);

/* Copies `size` bytes of `order` to `out`, which starts with a rasura_counted, and checks the copy:
 * its type, its addressee, and the MAC that follows it in `order`. The caller sees to the count. */
RASURA_MUST_CHECK rasura_status rasura_order_open(void *out, size_t size, rasura_message_type type,
                                                  const rasura_device *device,
                                                  const uint8_t *order);

/* The device's MAC over the tag of a reply of this type, `request` and `reply`. */
void rasura_command_mac(uint8_t out[RASURA_DIGEST_BYTES], const uint8_t seed[RASURA_KEY_BYTES],
                        rasura_message_type type, const void *request, size_t request_length,
                        const void *reply, size_t reply_length);

#ifdef __cplusplus
}
#endif

#endif
