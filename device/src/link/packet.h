/* The layout of packets, which the link and its suites share. */
#ifndef RASURA_LINK_PACKET_H
#define RASURA_LINK_PACKET_H

#include "base/internal.h"
#include "rasura/link.h"

/* A packet's first byte. Its high half is the format. */
enum {
    TYPE_READING = 0x11,
    TYPE_RECEIPT = 0x12,
    TYPE_ANSWER = 0x13,
    TYPE_KEY = 0x14, /* never sent: its tag is the key of one compact packet */
    TYPE_COMMAND = 0x19,
    TYPE_ACKNOWLEDGEMENT = 0x1a,
    TYPE_CHALLENGE = 0x1b,
    /* Plus the top four bits of the address. */
    TYPE_COMPACT = 0x20,
    TYPE_COMPACT_OWN_KEY = 0x30
};

enum {
    AT_EPOCH = 4,
    AT_SEQUENCE = 8,
    DOWNLINK_HEADER_BYTES = 19,
    NONCE_BYTES = 16,
    TAG_BYTES = 16,
    COMPACT_TAG_BYTES = 8
};

static inline int is_compact(uint8_t type)
{
    return type >= TYPE_COMPACT;
}

static inline int is_downlink(uint8_t type)
{
    return type >= TYPE_COMMAND && !is_compact(type);
}

static inline uint8_t header_bytes(uint8_t type)
{
    if (is_compact(type)) {
        return RASURA_LINK_COMPACT_HEADER_BYTES;
    }
    return is_downlink(type) ? DOWNLINK_HEADER_BYTES : RASURA_LINK_HEADER_BYTES;
}

static inline uint8_t tag_bytes(uint8_t type)
{
    return is_compact(type) ? COMPACT_TAG_BYTES : TAG_BYTES;
}

/* A suite seals an uplink or opens a downlink, in place, once its header is there. `length` is that
 * of the data. After a failure, the caller wipes the data. A suite that can truncate its tags
 * under the link's own key refuses TYPE_KEY. */
typedef rasura_status rasura_link_suite(const rasura_link *link, uint8_t *packet, size_t length);

RASURA_MUST_CHECK rasura_status rasura_link_begin(rasura_link *link, const uint8_t *key,
                                                  uint32_t address, const rasura_journal *journal,
                                                  rasura_link_suite *suite);

/* The nonce of a downlink, or of the uplink sealed last. */
void rasura_link_nonce(uint8_t out[NONCE_BYTES], const rasura_link *link, const uint8_t *packet);

#endif
