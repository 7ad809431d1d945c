#include "rasura/handover.h"

#include "base/internal.h"
#include "rasura/hmac.h"

void rasura_boot_key(uint8_t out[RASURA_KEY_BYTES], const uint8_t mac_key[RASURA_KEY_BYTES],
                     const rasura_boot_claims *claims)
{
    rasura_key_derive_for(out, mac_key, RASURA_LABEL_BOOT_KEY, claims, sizeof *claims);
}

static void mac_of(uint8_t out[RASURA_DIGEST_BYTES], const uint8_t key[RASURA_KEY_BYTES],
                   const rasura_tag *tag, const void *rest, size_t length)
{
    rasura_hmac mac;
    rasura_hmac_init(&mac, key, RASURA_KEY_BYTES);
    rasura_hmac_update(&mac, tag, sizeof *tag);
    rasura_hmac_update(&mac, rest, length);
    rasura_hmac_final(&mac, out);
}

static const rasura_tag answer_tag = {RASURA_MESSAGE_BOOT_ATTEST | RASURA_MESSAGE_REPLY,
                                      RASURA_MESSAGE_VERSION};

void rasura_boot_answer_mac(uint8_t out[RASURA_DIGEST_BYTES],
                            const uint8_t boot_key[RASURA_KEY_BYTES],
                            const rasura_boot_question *question)
{
    mac_of(out, boot_key, &answer_tag, question, sizeof *question);
}

void rasura_restart_mac(uint8_t out[RASURA_DIGEST_BYTES], const uint8_t boot_key[RASURA_KEY_BYTES],
                        const rasura_restart_request *request)
{
    mac_of(out, boot_key, &request->tag, (const uint8_t *)request + sizeof request->tag,
           offsetof(rasura_restart_request, mac) - sizeof request->tag);
}

static rasura_status hello(rasura_handover *block, uint8_t *bytes)
{
    rasura_copy(bytes, &block->hello, sizeof block->hello);
    return RASURA_OK;
}

static rasura_status attest(rasura_handover *block, uint8_t *bytes)
{
    rasura_boot_answer *answer = (rasura_boot_answer *)bytes;
    rasura_boot_answer_mac(answer->mac, block->boot_key, (const rasura_boot_question *)bytes);
    rasura_copy(&answer->tag, &answer_tag, sizeof answer_tag);
    rasura_copy(&answer->claims, &block->claims, sizeof answer->claims);
    return RASURA_OK;
}

/* Without the MAC, anyone on the line could stop the application and spend its boots. */
// NOLINTNEXTLINE(readability-non-const-parameter): every answer has this type
static rasura_status restart(rasura_handover *block, uint8_t *bytes)
{
    const rasura_restart_request *request = (const rasura_restart_request *)bytes;
    uint8_t mac[RASURA_DIGEST_BYTES];
    rasura_restart_mac(mac, block->boot_key, request);
    if (!rasura_equal(mac, request->mac, sizeof mac)) {
        return RASURA_ERROR_SIGNATURE;
    }
    block->note.flags = request->flags;
    rasura_copy(block->note.nonce, request->nonce, sizeof block->note.nonce);
    store_le32(block->note.asked, RASURA_RESTART_ASKED);
    return RASURA_OK;
}

static rasura_status grant_link(rasura_handover *block, uint8_t *bytes)
{
    rasura_link_grant *grant = (rasura_link_grant *)bytes;
    if (block->epochs_opened >= RASURA_EPOCHS_A_BOOT) {
        block->epochs_opened = RASURA_EPOCHS_A_BOOT + 1;
        return RASURA_ERROR_SPACE;
    }
    const uint32_t boot = load_le32(block->claims.condition.boot_number);
    grant->tag.type |= RASURA_MESSAGE_REPLY;
    store_le32(grant->epoch, boot * RASURA_EPOCHS_A_BOOT + block->epochs_opened++);
    rasura_copy(grant->address, block->link_address, sizeof grant->address);
    rasura_copy(grant->key, block->link_key, sizeof grant->key);
    return RASURA_OK;
}

static rasura_status brief(rasura_handover *block, uint8_t *bytes)
{
    if (((const rasura_brief_request *)bytes)->occasion == RASURA_BRIEF_CONFIRMED &&
        block->brief.trial) {
        block->brief.trial = RASURA_TRIAL_CONFIRMED;
    }
    rasura_copy(bytes, &block->brief, sizeof block->brief);
    return block->brief.tag.type ? RASURA_OK : RASURA_ERROR_UNSUPPORTED;
}

typedef struct row {
    uint8_t type;
    uint8_t request_bytes;
    uint8_t reply_bytes;
    rasura_status (*answer)(rasura_handover *block, uint8_t *bytes);
} row;

static const row table[] = {
    {RASURA_MESSAGE_HELLO, sizeof(rasura_tag), sizeof(rasura_hello), hello},
    {RASURA_MESSAGE_BOOT_ATTEST, sizeof(rasura_boot_question), sizeof(rasura_boot_answer), attest},
    {RASURA_MESSAGE_RESTART, sizeof(rasura_restart_request), 0, restart},
    {RASURA_MESSAGE_LINK_KEY, sizeof(rasura_tag), sizeof(rasura_link_grant), grant_link},
    {RASURA_MESSAGE_BRIEF, sizeof(rasura_brief_request), sizeof(rasura_brief), brief},
};

rasura_status rasura_handover_serve(rasura_handover *block, rasura_message *message)
{
    if (message->length < sizeof(rasura_tag)) {
        return RASURA_ERROR_MALFORMED;
    }
    if (load_le32(block->ready) != RASURA_HANDOVER_READY) {
        return RASURA_ERROR_NOT_FOUND;
    }
    for (const row *each = table; each < table + sizeof table / sizeof *table; each++) {
        if (each->type != message->bytes[0] || message->bytes[1] != RASURA_MESSAGE_VERSION) {
            continue;
        }
        if (message->length != each->request_bytes) {
            return RASURA_ERROR_MALFORMED;
        }
        if (message->capacity < each->reply_bytes) {
            return RASURA_ERROR_SPACE;
        }
        if (each->type != RASURA_MESSAGE_HELLO && !block->has_keys) {
            return RASURA_ERROR_NO_KEY;
        }
        RASURA_TRY(each->answer(block, message->bytes));
        message->length = each->reply_bytes;
        return RASURA_OK;
    }
    return RASURA_ERROR_UNSUPPORTED;
}

int rasura_handover_wants_restart(const rasura_handover *block)
{
    return load_le32(block->note.asked) == RASURA_RESTART_ASKED ||
           block->epochs_opened > RASURA_EPOCHS_A_BOOT;
}
