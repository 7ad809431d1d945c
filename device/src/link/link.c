#include "link/packet.h"

enum {
    RECEIPT_BYTES = 4,
    CONTROL_DATA_BYTES = 8, /* of an acknowledgement, a challenge and its answer */
    WINDOW = 32
};

/* Closes the link, and writes the number of its next epoch to `record`. */
RASURA_NOINLINE static rasura_status next_epoch(uint8_t record[4], rasura_link *link,
                                                const rasura_journal *journal)
{
    const uint32_t previous = link->epoch;
    link->epoch = 0;
    link->sequence = 0;
    link->last_command = 0;
    link->last_acknowledgement = 0;

    const rasura_status found = rasura_journal_read(record, 4, journal, RASURA_RECORD_LINK_EPOCH);
    if (found != RASURA_OK && found != RASURA_ERROR_NOT_FOUND) {
        return found;
    }
    const uint32_t epoch = load_le32(record) + 1;
    store_le32(record, epoch);
    /* Otherwise the epochs are spent, or the journal has gone back. */
    return epoch > previous ? RASURA_OK : RASURA_ERROR_STATE;
}

static rasura_status open_epoch(rasura_link *link, const rasura_journal *journal)
{
    uint8_t record[4];
    RASURA_TRY(next_epoch(record, link, journal));
    RASURA_TRY(rasura_journal_write(journal, RASURA_RECORD_LINK_EPOCH, record, sizeof record));
    link->epoch = load_le32(record);
    return RASURA_OK;
}

rasura_status rasura_link_begin(rasura_link *link, const uint8_t *key, uint32_t address,
                                const rasura_journal *journal, rasura_link_suite *suite)
{
    link->epoch = 0;
    link->address = address;
    link->key = key;
    link->suite = suite;
    return address >> RASURA_LINK_ADDRESS_BITS ? RASURA_ERROR_MALFORMED : open_epoch(link, journal);
}

void rasura_link_nonce(uint8_t out[NONCE_BYTES], const rasura_link *link, const uint8_t *packet)
{
    out[0] = is_compact(packet[0]) ? packet[0] & 0xf0 : packet[0];
    if (is_downlink(packet[0])) {
        rasura_copy(out + 1, packet + AT_EPOCH, NONCE_BYTES - 1);
        return;
    }
    store_le32(out + 1, link->epoch);
    store_le32(out + 5, link->sequence);
    store_le32(out + 12, 0);
    store_le32(out + 9, link->address);
}

/* Takes the next sequence number, and lays out the header and the plaintext. Like the two halves of
 * `open`, it has returned before the suite runs, so that their frames never add up. */
RASURA_NOINLINE static rasura_status lay_out(rasura_link *link, uint8_t *packet, const void *data,
                                             size_t length, uint8_t type)
{
    if (length > (type == TYPE_COMPACT ? RASURA_LINK_COMPACT_MAX_DATA : RASURA_LINK_MAX_DATA)) {
        return RASURA_ERROR_MALFORMED;
    }
    if (!link->epoch || link->sequence == UINT32_MAX) {
        return RASURA_ERROR_STATE;
    }
    rasura_copy(packet + header_bytes(type), data, length);
    link->sequence++;
    if (type == TYPE_COMPACT) {
        store_le32(packet, link->address << 8 | type | link->address >> 16);
        store_le32(packet + 4, link->sequence << 8);
        packet[3] = (uint8_t)link->epoch;
        packet[4] = (uint8_t)(link->epoch >> 8);
    } else {
        store_le32(packet, link->address << 8 | type);
        store_le32(packet + AT_EPOCH, link->epoch);
        store_le32(packet + AT_SEQUENCE, link->sequence);
    }
    return RASURA_OK;
}

rasura_status rasura_link_seal(rasura_link *link, uint8_t *packet, const void *data, size_t length)
{
    RASURA_TRY(lay_out(link, packet, data, length, TYPE_READING));
    return link->suite(link, packet, length);
}

rasura_status rasura_link_seal_compact(rasura_link *link, uint8_t *packet, const void *data,
                                       size_t length)
{
    /* NIST SP 800-232 wants one length of tag under a key. */
    const uint8_t *const key = link->key;
    uint8_t empty[RASURA_LINK_OVERHEAD];
    RASURA_TRY(lay_out(link, packet, data, length, TYPE_COMPACT));
    empty[0] = TYPE_KEY;
    if (link->suite(link, empty, 0) == RASURA_OK) {
        link->key = empty + RASURA_LINK_HEADER_BYTES;
        packet[0] |= TYPE_COMPACT_OWN_KEY;
    }
    const rasura_status status = link->suite(link, packet, length);
    link->key = key;
    rasura_wipe(empty, sizeof empty);
    return status;
}

/* What can be refused without a decryption. */
static rasura_status check_header(const rasura_link *link, const uint8_t *packet, size_t length)
{
    if (!link->epoch) {
        return RASURA_ERROR_STATE;
    }
    if (length < RASURA_LINK_DOWNLINK_OVERHEAD ||
        length > RASURA_LINK_DOWNLINK_OVERHEAD + RASURA_LINK_MAX_DATA) {
        return RASURA_ERROR_MALFORMED;
    }
    if (packet[0] < TYPE_COMMAND || packet[0] > TYPE_CHALLENGE) {
        return RASURA_ERROR_UNSUPPORTED;
    }
    if (packet[0] != TYPE_COMMAND && length != RASURA_LINK_CONTROL_BYTES) {
        return RASURA_ERROR_MALFORMED;
    }
    if (load_le32(packet) >> 8 != link->address) {
        return RASURA_ERROR_ADDRESSEE;
    }
    return load_le32(packet + AT_EPOCH) == link->epoch ? RASURA_OK : RASURA_ERROR_STALE;
}

/* Counts an authentic downlink. A challenge needs no count: answering it ends its epoch. */
static rasura_link_event admit(rasura_link *link, const uint8_t *packet)
{
    if (packet[0] == TYPE_CHALLENGE) {
        return RASURA_LINK_CHALLENGE;
    }
    const uint32_t sequence = load_le32(packet + AT_SEQUENCE);
    const int command = packet[0] == TYPE_COMMAND;
    uint32_t *last = command ? &link->last_command : &link->last_acknowledgement;
    if (sequence <= *last) {
        return command && sequence == *last ? RASURA_LINK_REPEAT : RASURA_LINK_NOTHING;
    }
    *last = sequence;
    return command ? RASURA_LINK_COMMAND : RASURA_LINK_ACKNOWLEDGEMENT;
}

RASURA_NOINLINE static rasura_status
before_suite(const rasura_link *link, rasura_link_message *message, uint8_t *packet, size_t length)
{
    rasura_wipe(message, sizeof *message);
    RASURA_TRY(check_header(link, packet, length));
    message->data = packet + DOWNLINK_HEADER_BYTES;
    message->length = length - RASURA_LINK_DOWNLINK_OVERHEAD;
    return RASURA_OK;
}

RASURA_NOINLINE static rasura_status after_suite(rasura_link *link, rasura_link_message *message,
                                                 rasura_status status)
{
    if (status == RASURA_OK) {
        message->event = admit(link, message->data - DOWNLINK_HEADER_BYTES);
        if (message->event != RASURA_LINK_NOTHING && message->event != RASURA_LINK_REPEAT) {
            return RASURA_OK;
        }
        status = RASURA_ERROR_STALE;
    }
    rasura_wipe(message->data, message->length);
    message->length = 0;
    return status;
}

rasura_status rasura_link_open(rasura_link *link, rasura_link_message *message, uint8_t *packet,
                               size_t length)
{
    RASURA_TRY(before_suite(link, message, packet, length));
    return after_suite(link, message,
                       link->suite(link, message->data - DOWNLINK_HEADER_BYTES, message->length));
}

rasura_status rasura_link_reply(rasura_link *link, uint8_t packet[RASURA_LINK_CONTROL_BYTES],
                                size_t *length, const rasura_link_message *message,
                                const rasura_journal *journal)
{
    uint8_t data[CONTROL_DATA_BYTES];
    size_t count = CONTROL_DATA_BYTES;
    uint8_t type = TYPE_ANSWER;
    *length = 0;
    if (message->event == RASURA_LINK_CHALLENGE) {
        rasura_copy(data, message->data, count);
        if (journal) {
            RASURA_TRY(open_epoch(link, journal));
        } else if (link->sequence) {
            return RASURA_ERROR_STATE; /* the caller has not opened a new epoch */
        }
    } else if (message->event == RASURA_LINK_COMMAND || message->event == RASURA_LINK_REPEAT) {
        store_le32(data, link->last_command);
        count = RECEIPT_BYTES;
        type = TYPE_RECEIPT;
    } else {
        return RASURA_OK;
    }
    RASURA_TRY(lay_out(link, packet, data, count, type));
    *length = count + RASURA_LINK_OVERHEAD;
    return link->suite(link, packet, count);
}

int rasura_link_acknowledges(const rasura_link_message *message, uint32_t sequence)
{
    if (message->event != RASURA_LINK_ACKNOWLEDGEMENT) {
        return 0;
    }
    const uint32_t highest = load_le32(message->data);
    const uint32_t age = highest - sequence;
    return sequence <= highest && age < WINDOW &&
           message->data[4 + age / 8] >> (unsigned)(age % 8) & 1;
}
