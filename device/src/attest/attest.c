#include "rasura/attest.h"

#include "base/bound.h"
#include "base/internal.h"
#include "keys/isolation.h"
#include "keys/suites.h"
#include "one_time.h"
#include "rasura/sha256.h"

typedef struct chain_link {
    rasura_tag tag;
    uint8_t device_id[RASURA_ID_BYTES];
    uint8_t index[4];
    rasura_next_key next;
} chain_link;

/* What the MAC vouches for. The reply to ATTEST stops before the condition. */
typedef struct findings {
    rasura_attest_request request;
    rasura_evidence evidence;
    rasura_condition condition;
} findings;

/* Everything is worked out in private memory; the message only ever receives finished values. */
static void append(rasura_message *reply, const void *part, size_t length)
{
    rasura_copy(reply->bytes + reply->length, part, length);
    reply->length += length;
}

static size_t reply_bytes(const rasura_identity *identity, size_t found_bytes)
{
    size_t length = sizeof(rasura_tag) + found_bytes;
    if (identity->options & RASURA_OPTION_MAC) {
        length += RASURA_DIGEST_BYTES;
    }
    if (identity->options & RASURA_OPTION_SIGNATURE) {
        length +=
            sizeof(rasura_next_key) + RASURA_KEY_BYTES + rasura_one_time_signature_bytes(identity);
    }
    return length;
}

static rasura_status make_link(chain_link *link, const uint8_t seed[RASURA_KEY_BYTES],
                               const rasura_identity *identity, uint32_t index)
{
    link->tag.type = RASURA_MESSAGE_NEXT_KEY;
    link->tag.version = RASURA_MESSAGE_VERSION;
    rasura_copy(link->device_id, identity->device_id, RASURA_ID_BYTES);
    store_le32(link->index, index);
    rasura_next_key *next = &link->next;
    rasura_key_derive(next->match_digest, seed, RASURA_LABEL_MATCH_SECRET, index);
    rasura_sha256_hash(next->match_digest, next->match_digest, RASURA_KEY_BYTES);
    rasura_key_derive(next->mismatch_digest, seed, RASURA_LABEL_MISMATCH_SECRET, index);
    rasura_sha256_hash(next->mismatch_digest, next->mismatch_digest, RASURA_KEY_BYTES);
    return rasura_one_time(next->public_key, seed, identity, index + 1, NULL, 0);
}

/* What a cut left unreadable measures as zeros. The device must still say who it is. */
static rasura_status measure(uint8_t out[RASURA_DIGEST_BYTES], const rasura_device *device,
                             const rasura_attest_request *request)
{
    const uint32_t offset = load_le32(request->offset);
    const uint32_t length = load_le32(request->length);
    if (offset > device->slot.length || length > device->slot.length - offset) {
        return RASURA_ERROR_MALFORMED;
    }
    const uint8_t *range = device->slot.start + offset;
    const size_t into_word = offset % RASURA_WORD_BYTES;
    rasura_wipe(out, RASURA_DIGEST_BYTES);
    if (rasura_flash_readable(device->port, range - into_word, (size_t)length + into_word) ==
        RASURA_OK) {
        rasura_sha256_hash(out, range, (size_t)length);
    }
    return RASURA_OK;
}

RASURA_NOINLINE static rasura_status answer(rasura_message *message,
                                            const uint8_t seed[RASURA_KEY_BYTES],
                                            const rasura_device *device, findings *found)
{
    const rasura_attest_request *request = &found->request;
    const rasura_message_type type = (rasura_message_type)request->command.tag.type;
    const rasura_tag tag = {(uint8_t)(type | RASURA_MESSAGE_REPLY), RASURA_MESSAGE_VERSION};
    const rasura_identity *identity = rasura_device_identity(device);
    const int signs = identity->options & RASURA_OPTION_SIGNATURE;
    const uint32_t index = load_le32(request->index);
    const size_t found_bytes =
        sizeof found->evidence + (type == RASURA_MESSAGE_EXAMINE ? sizeof found->condition : 0);
    if (index == UINT32_MAX) {
        return RASURA_ERROR_MALFORMED;
    }
    RASURA_TRY(measure(found->evidence.measurement, device, request));
    if (message->capacity < reply_bytes(identity, found_bytes)) {
        return RASURA_ERROR_SPACE;
    }
    const int clean =
        rasura_equal(found->evidence.measurement, request->expected, RASURA_DIGEST_BYTES) &&
        !(found->condition.marks & RASURA_MARK_TAMPERED);

    chain_link link;
    uint8_t value[RASURA_DIGEST_BYTES];
    if (signs) {
        RASURA_TRY(make_link(&link, seed, identity, index));
    }
    message->length = 0;
    append(message, &tag, sizeof tag);
    append(message, (const uint8_t *)found + sizeof *request, found_bytes);
    if (identity->options & RASURA_OPTION_MAC) {
        /* With the next key under the MAC, a verifier can pick the chain up anywhere. */
        rasura_command_mac(value, seed, type, found, sizeof *request + found_bytes, &link.next,
                           signs && has_mac_orders(identity) ? sizeof link.next : 0);
        append(message, value, sizeof value);
    }
    if (!signs) {
        return RASURA_OK;
    }
    /* The reply tells anyone which it was. */
    rasura_key_derive(value, seed, clean ? RASURA_LABEL_MATCH_SECRET : RASURA_LABEL_MISMATCH_SECRET,
                      index);
    append(message, &link.next, sizeof link.next);
    append(message, value, sizeof value);
    uint8_t *signature = message->bytes + message->length;
    message->length += rasura_one_time_signature_bytes(identity);
    return rasura_one_time(signature, seed, identity, index, &link, sizeof link);
}

rasura_status rasura_examine(const rasura_authority *authority,
                             const uint8_t install_id[RASURA_ID_BYTES],
                             const rasura_condition *condition, rasura_message *message)
{
    const int examines = message->length && message->bytes[0] == RASURA_MESSAGE_EXAMINE;
    findings found;
    uint8_t seed[RASURA_KEY_BYTES];
    if (!is_isolated(DEVICE_OF(authority))) {
        return RASURA_ERROR_UNSUPPORTED; /* any application could give the same answer */
    }
    RASURA_TRY(rasura_command_open(&found.request, sizeof found.request,
                                   examines ? RASURA_MESSAGE_EXAMINE : RASURA_MESSAGE_ATTEST,
                                   authority, message, seed));
    rasura_copy(found.evidence.install_id, install_id, RASURA_ID_BYTES);
    rasura_copy(&found.condition, condition, sizeof found.condition);
    const rasura_status status = answer(message, seed, DEVICE_OF(authority), &found);
    rasura_wipe(seed, sizeof seed);
    return status;
}

rasura_status rasura_attest(const rasura_authority *authority,
                            const uint8_t install_id[RASURA_ID_BYTES], rasura_message *message)
{
    static const rasura_condition nothing_known;
    return rasura_examine(authority, install_id, &nothing_known, message);
}
