#include "rasura/package.h"

#include "base/internal.h"
#include "rasura/state.h"

void rasura_heading_for(rasura_heading *out, rasura_purpose purpose)
{
    static const rasura_heading heading = {
        {'r', 'a', 's', 'u', 'r', 'a'}, RASURA_STATEMENT_FORMAT, 0};
    rasura_copy(out, &heading, sizeof heading);
    out->purpose = (uint8_t)purpose;
}

void rasura_consent_for(rasura_consent *out, rasura_purpose purpose, const rasura_counted *order,
                        const uint8_t subject[32])
{
    rasura_heading_for(&out->heading, purpose);
    rasura_copy(out->device_id, order->device_id, sizeof out->device_id);
    copy_le32(out->order_count, order->order_count);
    rasura_copy(out->subject, subject, sizeof out->subject);
}

rasura_status rasura_statement_verify(const rasura_device *device, const void *statement,
                                      size_t length,
                                      const uint8_t signature[RASURA_SLHDSA_SIGNATURE_BYTES])
{
    rasura_state state;
    rasura_state_read(&state, device);
    return rasura_slhdsa_verify(state.release_key, sizeof state.release_key, statement, length,
                                signature, RASURA_SLHDSA_SIGNATURE_BYTES);
}

rasura_status rasura_statement_is(const uint8_t approved[RASURA_DIGEST_BYTES],
                                  const void *statement, size_t length)
{
    uint8_t digest[RASURA_DIGEST_BYTES];
    rasura_sha256_hash(digest, statement, length);
    return rasura_equal(digest, approved, sizeof digest) ? RASURA_OK : RASURA_ERROR_SIGNATURE;
}
