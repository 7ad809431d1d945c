#include "rasura/command.h"

#include "base/bound.h"
#include "base/internal.h"
#include "isolation.h"
#include "rasura/hmac.h"
#include "rasura/lms.h"
#include "rasura/state.h"
#include "rasura/xmss.h"
#include "suites.h"

typedef struct certificate {
    rasura_tag tag;
    rasura_generation generation;
} certificate;

static rasura_status copy_out(void *out, size_t size, rasura_message_type type,
                              const rasura_device *device, const uint8_t *bytes, size_t length)
{
    const rasura_tag *tag = out;
    if (rasura_device_enrolment(device) == RASURA_BLANK) {
        return RASURA_ERROR_STATE;
    }
    if (length < size) {
        return RASURA_ERROR_MALFORMED;
    }
    rasura_copy(out, bytes, size);
    if (tag->type != type || tag->version != RASURA_MESSAGE_VERSION) {
        return RASURA_ERROR_UNSUPPORTED;
    }
    return RASURA_OK;
}

/* Leaves the seed only if the MAC is right. */
static rasura_status check_mac(uint8_t seed[RASURA_KEY_BYTES], const rasura_device *device,
                               const void *copy, size_t size, const uint8_t *mac)
{
    uint8_t due[RASURA_DIGEST_BYTES];
    RASURA_TRY(rasura_device_seed(seed, device));
    rasura_key_derive(due, seed, RASURA_LABEL_ORDER, 0);
    rasura_hkdf_extract(due, due, sizeof due, copy, size); /* which is HMAC */
    const int valid = rasura_equal(due, mac, sizeof due);
    rasura_wipe(due, sizeof due);
    if (!valid) {
        rasura_wipe(seed, RASURA_KEY_BYTES);
    }
    return valid ? RASURA_OK : RASURA_ERROR_SIGNATURE;
}

static rasura_status verify(const uint8_t *key, int is_xmss, const void *copy, size_t size,
                            const rasura_message *message)
{
    const uint8_t *signature = message->bytes + size;
    size_t length = message->length - size;
    rasura_status status =
        is_xmss ? rasura_xmss_verify(key, RASURA_XMSS_KEY_BYTES, copy, size, signature, length)
                : rasura_hss_verify(key, RASURA_HSS_KEY_BYTES, copy, size, signature, length);
    return status == RASURA_OK ? RASURA_OK : RASURA_ERROR_SIGNATURE;
}

void rasura_authority_load(rasura_authority *authority, const rasura_device *device)
{
    rasura_wipe(authority, sizeof *authority);
    authority->device = device;
    if (RASURA_WITH_SIGNED_ORDERS && is_isolated(device)) {
        /* Without a record the generation stays zeroed, and no command verifies. */
        RASURA_IGNORE(rasura_journal_read(&authority->held.generation,
                                          sizeof authority->held.generation, &device->journal,
                                          RASURA_RECORD_GENERATION));
    }
}

static rasura_status report_generation(const rasura_authority *authority, rasura_message *message)
{
    if (message->capacity < sizeof(certificate)) {
        return RASURA_ERROR_SPACE;
    }
    message->bytes[0] |= RASURA_MESSAGE_REPLY;
    rasura_copy(message->bytes + sizeof(rasura_tag), &authority->held.generation,
                sizeof authority->held.generation);
    message->length = sizeof(certificate);
    return RASURA_OK;
}

rasura_status rasura_authority_advance(rasura_authority *authority, rasura_message *message)
{
    const rasura_device *device = DEVICE_OF(authority);
    if (message->length == sizeof(rasura_tag)) {
        return report_generation(authority, message);
    }
    certificate offered;
    RASURA_TRY(copy_out(&offered, sizeof offered, RASURA_MESSAGE_GENERATION, device, message->bytes,
                        message->length));
    if (has_mac_orders(rasura_device_identity(device))) {
        return RASURA_ERROR_UNSUPPORTED;
    }
    if (load_le32(offered.generation.number) <= load_le32(authority->held.generation.number)) {
        return RASURA_ERROR_GENERATION;
    }
    RASURA_TRY(
        verify(rasura_device_identity(device)->root_key, 0, &offered, sizeof offered, message));
    if (is_isolated(device)) {
        RASURA_TRY(rasura_journal_write(&device->journal, RASURA_RECORD_GENERATION,
                                        &offered.generation, sizeof offered.generation));
    }
    rasura_copy(&authority->held.generation, &offered.generation, sizeof offered.generation);
    message->length = 0;
    return RASURA_OK;
}

/* For a chip with no random source. Obeying an order raises the count, so no nonce is spent twice,
 * and one that is not spent ends with the next counted boot. Asking for one wears no flash. */
static rasura_status derive_nonce(rasura_authority *authority)
{
    const rasura_device *device = DEVICE_OF(authority);
    uint8_t key[RASURA_KEY_BYTES];
    uint8_t counts[8];
    rasura_state state;
    if (rasura_device_enrolment(device) == RASURA_BLANK) {
        return RASURA_OK; /* it obeys nobody */
    }
    rasura_state_read(&state, device);
    rasura_copy(counts, authority->boot_number, 4);
    rasura_copy(counts + 4, state.order_count, 4);
    RASURA_TRY(rasura_device_seed(key, device));
    rasura_key_derive_for(key, key, RASURA_LABEL_NONCE, counts, sizeof counts);
    rasura_copy(authority->nonce, key, RASURA_NONCE_BYTES);
    return RASURA_OK;
}

rasura_status rasura_authority_challenge(uint8_t out[RASURA_NONCE_BYTES],
                                         rasura_authority *authority)
{
    const rasura_port *port = DEVICE_OF(authority)->port;
    authority->nonce_unspent = 0;
    RASURA_TRY(SERVES_LATCH && !port->random && is_isolated(DEVICE_OF(authority))
                   ? derive_nonce(authority)
                   : port->random(port->context, authority->nonce, RASURA_NONCE_BYTES));
    authority->nonce_unspent = 1;
    rasura_copy(out, authority->nonce, RASURA_NONCE_BYTES);
    return RASURA_OK;
}

int rasura_device_takes_macs(const rasura_device *device)
{
    return rasura_device_enrolment(device) != RASURA_BLANK &&
           has_mac_orders(rasura_device_identity(device));
}

/* Without an authority, no signature will do. */
static rasura_status open_order(void *out, size_t size, rasura_message_type type,
                                const rasura_device *device, const rasura_authority *authority,
                                const rasura_message *message, uint8_t *seed)
{
    const rasura_command *command = out;
    const rasura_identity *identity = rasura_device_identity(device);
    RASURA_TRY(copy_out(out, size, type, device, message->bytes, message->length));
    if (!rasura_equal(command->device_id, identity->device_id, RASURA_ID_BYTES)) {
        return RASURA_ERROR_ADDRESSEE;
    }
    if (has_mac_orders(identity)) {
        return message->length == size + RASURA_DIGEST_BYTES
                   ? check_mac(seed, device, out, size, message->bytes + size)
                   : RASURA_ERROR_SIGNATURE;
    }
    if (!authority) {
        return RASURA_ERROR_UNSUPPORTED;
    }
    uint32_t current = load_le32(authority->held.generation.number);
    if (current == 0 || load_le32(command->generation) != current) {
        return RASURA_ERROR_GENERATION;
    }
    RASURA_TRY(verify(authority->held.generation.key, uses_xmss(identity), out, size, message));
    return seed ? rasura_device_seed(seed, device) : RASURA_OK;
}

rasura_status rasura_command_open(void *out, size_t size, rasura_message_type type,
                                  const rasura_authority *authority, const rasura_message *message,
                                  uint8_t *seed)
{
    return open_order(out, size, type, DEVICE_OF(authority), authority, message, seed);
}

rasura_status rasura_order_open(void *out, size_t size, rasura_message_type type,
                                const rasura_device *device, const uint8_t *order)
{
    const rasura_message message = {(uint8_t *)order, size + RASURA_DIGEST_BYTES, 0};
    uint8_t seed[RASURA_KEY_BYTES];
    const rasura_status status = open_order(out, size, type, device, NULL, &message, seed);
    rasura_wipe(seed, sizeof seed);
    return status;
}

rasura_status rasura_command_open_once(void *out, size_t size, rasura_message_type type,
                                       rasura_authority *authority, const rasura_message *message)
{
    const rasura_device *device = DEVICE_OF(authority);
    const uint8_t *nonce = (const uint8_t *)out + sizeof(rasura_command);
    uint8_t seed[RASURA_KEY_BYTES];
    if (rasura_device_enrolment(device) != RASURA_LOCKED) {
        return RASURA_ERROR_STATE;
    }
    RASURA_TRY(open_order(out, size, type, device, authority, message,
                          has_mac_orders(rasura_device_identity(device)) ? seed : NULL));
    rasura_wipe(seed, sizeof seed);
    if (!authority->nonce_unspent || !rasura_equal(nonce, authority->nonce, RASURA_NONCE_BYTES)) {
        return RASURA_ERROR_STALE;
    }
    authority->nonce_unspent = 0;
    return RASURA_OK;
}

void rasura_command_mac(uint8_t out[RASURA_DIGEST_BYTES], const uint8_t seed[RASURA_KEY_BYTES],
                        rasura_message_type type, const void *request, size_t request_length,
                        const void *reply, size_t reply_length)
{
    const rasura_tag tag = {(uint8_t)(type | RASURA_MESSAGE_REPLY), RASURA_MESSAGE_VERSION};
    uint8_t key[RASURA_KEY_BYTES];
    rasura_hmac mac;
    rasura_key_derive(key, seed, RASURA_LABEL_MAC, 0);
    rasura_hmac_init(&mac, key, sizeof key);
    rasura_wipe(key, sizeof key);
    rasura_hmac_update(&mac, &tag, sizeof tag);
    rasura_hmac_update(&mac, request, request_length);
    rasura_hmac_update(&mac, reply, reply_length);
    rasura_hmac_final(&mac, out);
}
