/* A signature verifies exactly when key, message and signature are all as they were made. */
#include <stdlib.h>
#include <string.h>

#include "../support/owner.h"
#include "base/internal.h"
#include "crypto/xmss_internal.h"
#include "fuzz.h"
#include "rasura/lms.h"
#include "rasura/slhdsa.h"

enum {
    HASH = 32,
    MESSAGE_BYTES = 40
};

typedef rasura_status verifier(const uint8_t *, size_t, const void *, size_t, const uint8_t *,
                               size_t);

static const uint8_t text[MESSAGE_BYTES] = {1, 2, 3};

static int judge(tape *from, verifier *verify, const uint8_t *key, size_t key_length,
                 const uint8_t *signature, size_t length)
{
    tape untouched = {NULL, 0};
    const size_t which = tape_below(from, 4);
    const mutant k = tape_mutant(which == 2 ? from : &untouched, key, key_length);
    const mutant m = tape_mutant(which == 3 ? from : &untouched, text, sizeof text);
    const mutant s = tape_mutant(from, signature, length);
    const int valid = verify(k.bytes, k.length, m.bytes, m.length, s.bytes, s.length) == RASURA_OK;
    CHECK(valid == !(k.differs || m.differs || s.differs));
    free(k.bytes);
    free(m.bytes);
    free(s.bytes);
    return valid;
}

/* Appends the owner's LMS signature, which is its HSS signature without the count of levels. */
static size_t append_signature(uint8_t *out, owned *owner, const uint8_t *message, size_t size)
{
    memcpy(owner->bytes, message, size);
    const size_t length = owner_sign(owner, size).length - size - 4;
    memcpy(out, owner->bytes + size + 4, length);
    return length;
}

/* Two levels, of which the top certifies its own key. */
int fuzz_hss(tape *from)
{
    static owned owner;
    static uint8_t key[RASURA_HSS_KEY_BYTES], signature[2 * RASURA_MAILBOX_BYTES] = {0, 0, 0, 1};
    static size_t length = 4;
    if (length == 4) {
        owner_prepare(&owner, 0);
        memcpy(key, owner.pages + offsetof(rasura_identity, root_key), sizeof key);
        store_be32(key, 2);
        length += append_signature(signature + length, &owner, key + 4, RASURA_LMS_KEY_BYTES);
        memcpy(signature + length, key + 4, RASURA_LMS_KEY_BYTES);
        length += RASURA_LMS_KEY_BYTES;
        length += append_signature(signature + length, &owner, text, sizeof text);
    }
    return judge(from, rasura_hss_verify, key, sizeof key, signature, length);
}

/* A tree in which leaf 0 is real, and the randomiser and every node on the path are zeros. */
int fuzz_xmss(tape *from)
{
    static const rasura_wots_key leaf = {{1}, 0, 16, {2}};
    static uint8_t key[RASURA_XMSS_KEY_BYTES], signature[RASURA_XMSS_H10_SIGNATURE_BYTES];
    if (load_be32(key) == 0) {
        uint8_t digest[HASH], *root = key + 4, *values = signature + 4 + HASH;
        rasura_xmss work;
        store_be32(key, RASURA_XMSS_SHA2_10_256);
        memcpy(root + HASH, leaf.public_seed, HASH);
        CHECK(rasura_wots_public(root, &leaf) == RASURA_OK);
        rasura_xmss_start(&work, leaf.public_seed, 0);
        rasura_xmss_load(work.value, root);
        rasura_xmss_climb(&work, values + RASURA_WOTS_W16_SIGNATURE_BYTES, 10);
        rasura_xmss_store(root, work.value);
        rasura_xmss_digest(digest, signature + 4, root, 0, text, sizeof text);
        CHECK(rasura_wots_sign(values, &leaf, digest) == RASURA_OK);
    }
    return judge(from, rasura_xmss_verify, key, sizeof key, signature, sizeof signature);
}

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): see release_key.h
void __real_rasura_slhdsa_update(rasura_slhdsa *context, const uint8_t *signature, size_t length);
rasura_status __real_rasura_slhdsa_final(rasura_slhdsa *context);
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

/* No stream of any length, in pieces of any size, is valid or goes out of bounds. */
int fuzz_slhdsa(tape *from)
{
    static uint8_t noise[RASURA_SLHDSA_SIGNATURE_BYTES];
    rasura_slhdsa context;
    const mutant stream = tape_mutant(from, noise, sizeof noise);
    const size_t piece = 1 + tape_below(from, 300);
    rasura_slhdsa_init(&context, text, text, sizeof text);
    for (size_t at = 0; at < stream.length; at += piece) {
        __real_rasura_slhdsa_update(&context, stream.bytes + at,
                                    smaller(piece, stream.length - at));
    }
    const int whole = stream.length == sizeof noise;
    CHECK(__real_rasura_slhdsa_final(&context) ==
          (whole ? RASURA_ERROR_SIGNATURE : RASURA_ERROR_MALFORMED));
    free(stream.bytes);
    return whole;
}
