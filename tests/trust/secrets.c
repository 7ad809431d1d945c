/* Each `with_` function uses a secret as a device would, and returns 0 if the work was done.
 * Valgrind and the emulator both run these. What is let out on purpose is in this one file: the
 * `__wrap_` functions, and the writes to flash. test_constant_time.py says why each is safe. */
#include "secrets.h"

#include "base/internal.h"
#include "puf/bch.h"
#include "rasura/aes.h"
#include "rasura/ascon.h"
#include "rasura/attest.h"
#include "rasura/blake2s.h"
#include "rasura/checkpoint.h"
#include "rasura/hmac.h"
#include "rasura/link.h"
#include "rasura/lms.h"
#include "rasura/xmss.h"

#ifdef UNDER_VALGRIND
#include <valgrind/memcheck.h>
#define PUBLISH(address, length) (void)VALGRIND_MAKE_MEM_DEFINED(address, length)
#else
#define PUBLISH(address, length) ((void)(address), (void)(length))
#endif

enum {
    DATA_BYTES = 150, /* whole blocks and part of one, for every primitive */
    PAGE_BYTES = 512
};

static const uint8_t known[32];
static uint8_t out[RASURA_MAILBOX_BYTES];

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names
int __real_rasura_equal(const void *a, const void *b, size_t length);
int __real_rasura_bch_correct(uint8_t *word, const uint8_t *syndromes);
rasura_status __real_rasura_lmots_sign(uint8_t *signature, const rasura_lmots_key *key,
                                       const uint8_t *randomiser, const void *message,
                                       size_t length);
rasura_status __real_rasura_wots_sign(uint8_t *signature, const rasura_wots_key *key,
                                      const uint8_t *digest);

/* Whether two strings are equal is public; where they differ is not. */
int __wrap_rasura_equal(const void *a, const void *b, size_t length)
{
    int verdict = __real_rasura_equal(a, b, length);
    PUBLISH(&verdict, sizeof verdict);
    return verdict;
}

int __wrap_rasura_bch_correct(uint8_t *word, const uint8_t *syndromes)
{
    int verdict = __real_rasura_bch_correct(word, syndromes);
    PUBLISH(&verdict, sizeof verdict);
    return verdict;
}

/* What an attestation signs comes from the seed, but is sent in the clear. Holding it still leaves
 * the key as the only thing that differs. */
rasura_status __wrap_rasura_lmots_sign(uint8_t *signature, const rasura_lmots_key *key,
                                       const uint8_t *randomiser, const void *message,
                                       size_t length)
{
    (void)randomiser, (void)message, (void)length;
    return __real_rasura_lmots_sign(signature, key, known, known, sizeof known);
}

rasura_status __wrap_rasura_wots_sign(uint8_t *signature, const rasura_wots_key *key,
                                      const uint8_t *digest)
{
    (void)digest;
    return __real_rasura_wots_sign(signature, key, known);
}

// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

int with_sha256(inputs *given)
{
    rasura_sha256_hash(out, given->secret + 1, DATA_BYTES);
    return 0;
}

int with_hmac(inputs *given)
{
    rasura_hmac mac;
    for (size_t key_bytes = 32; key_bytes <= 96; key_bytes += 64) {
        rasura_hmac_init(&mac, given->secret, key_bytes);
        rasura_hmac_update(&mac, given->secret + key_bytes, DATA_BYTES);
        rasura_hmac_final(&mac, out);
    }
    return 0;
}

int with_key_derivation(inputs *given)
{
    uint8_t key[RASURA_KEY_BYTES];
    rasura_hkdf_extract(key, known, sizeof known, given->secret, DATA_BYTES);
    rasura_key_derive(key, key, RASURA_LABEL_LINK_ROOT, 1);
    return rasura_hkdf_expand(out, DATA_BYTES, key, known, sizeof known);
}

int with_blake2s(inputs *given)
{
    rasura_blake2s hash;
    rasura_blake2s_init_keyed(&hash, given->secret);
    rasura_blake2s_update(&hash, given->secret + 32, DATA_BYTES);
    rasura_blake2s_final(&hash, out);
    return 0;
}

int with_aes(inputs *given)
{
    rasura_aes aes;
    rasura_aes128_init(&aes, given->secret);
    rasura_aes_encrypt(&aes, given->secret + 32, 3);
    rasura_aes256_init(&aes, given->secret);
    rasura_aes_encrypt(&aes, given->secret + 32, 3);
    rasura_aes256_encrypt_pair(given->secret + 32, given->secret);
    return 0;
}

int with_ascon(inputs *given)
{
    const uint8_t *key = given->secret;
    const size_t sealed = DATA_BYTES + RASURA_ASCON_TAG_BYTES;
    rasura_ascon_hash hash;
    rasura_ascon_hash_init(&hash);
    rasura_ascon_hash_update(&hash, key, DATA_BYTES);
    rasura_ascon_hash_final(&hash, out);
    rasura_ascon_encrypt(out, key + 16, DATA_BYTES, key, known, known, 21);
    RASURA_TRY(rasura_ascon_decrypt(out, out, sealed, key, known, known, 21));
    return rasura_ascon_decrypt(out, out, sealed, key, known, NULL, 0) != RASURA_ERROR_SIGNATURE;
}

int with_puf(inputs *given)
{
    return rasura_puf_rebuild(out, given->secret, given->helper_data);
}

static uint8_t flash[4 * PAGE_BYTES];

static void read_flash(void *context, uint8_t *to, const uint8_t *from, size_t length)
{
    (void)context;
    rasura_copy(to, from, length);
}

static rasura_status erase_flash(void *context, uint8_t *page)
{
    (void)context;
    for (size_t i = 0; i < PAGE_BYTES; i++) {
        page[i] = RASURA_ERASED;
    }
    return RASURA_OK;
}

static rasura_status program_flash(void *context, uint8_t *to, const uint8_t *from, size_t length)
{
    (void)context;
    rasura_copy(to, from, length);
    PUBLISH(to, length);
    return RASURA_OK;
}

static const rasura_port port = {
    .read = read_flash, .erase = erase_flash, .program = program_flash, .page_bytes = PAGE_BYTES};

/* The PUF, the seed and the check of an order's MAC; then, if that is right, the reply's MAC, the
 * next public key and a one-time signature. */
static rasura_status attest(inputs *given, uint8_t suite, uint8_t one_time_type, uint8_t error)
{
    static uint8_t pages[sizeof(rasura_charter) + RASURA_PUF_HELPER_BYTES + 2 * RASURA_WORD_BYTES];
    const rasura_identity identity = {.format = RASURA_IDENTITY_FORMAT_CHARTER,
                                      .suite = suite,
                                      .one_time_type = one_time_type,
                                      .options = RASURA_OPTION_MAC | RASURA_OPTION_SIGNATURE |
                                                 RASURA_OPTION_MAC_ORDERS};
    const rasura_device device = {.port = &port,
                                  .journal = {&port, {flash, sizeof flash}},
                                  .identity = {pages, sizeof pages},
                                  .slot = {pages, sizeof pages},
                                  .puf = {given->secret, sizeof given->secret}};
    const rasura_authority authority = {.device = &device};
    const size_t size = sizeof(rasura_attest_request);
    rasura_message message = {out, size + RASURA_HMAC_BYTES, sizeof out};
    uint8_t key[RASURA_KEY_BYTES];
    rasura_copy(pages, &identity, sizeof identity);
    rasura_copy(pages + sizeof(rasura_charter), given->helper_data, sizeof given->helper_data);
    RASURA_TRY(rasura_journal_write(&device.journal, RASURA_RECORD_SALT, known, sizeof known));

    rasura_wipe(out, size);
    out[0] = RASURA_MESSAGE_ATTEST;
    out[1] = RASURA_MESSAGE_VERSION;
    RASURA_TRY(rasura_device_seed(key, &device));
    rasura_key_derive(key, key, RASURA_LABEL_ORDER, 0);
    rasura_hkdf_extract(out + size, key, sizeof key, out, size);
    for (size_t i = 0; i < RASURA_HMAC_BYTES; i++) { /* where it is wrong differs with the secret */
        out[size + i] ^= error & (key[i] | (i == RASURA_HMAC_BYTES - 1));
    }
    return rasura_attest(&authority, known, &message);
}

int with_lmots_attestation(inputs *given)
{
    return attest(given, RASURA_SUITE_LMS, RASURA_LMOTS_W4, 0);
}

int with_wots_attestation(inputs *given)
{
    return attest(given, RASURA_SUITE_XMSS, 2 /* w = 4 */, 0);
}

int with_forged_order(inputs *given)
{
    return attest(given, RASURA_SUITE_LMS, RASURA_LMOTS_W4, 1) != RASURA_ERROR_SIGNATURE;
}

static int seal_and_open(rasura_link *link, const uint8_t *data, rasura_status due)
{
    rasura_link_message message;
    uint8_t *packet = out + 2 * DATA_BYTES;
    RASURA_TRY(rasura_link_seal(link, packet, data, DATA_BYTES));
    RASURA_TRY(rasura_link_seal_compact(link, packet, data, RASURA_LINK_COMPACT_MAX_DATA));
    return rasura_link_open(link, &message, out, DATA_BYTES + RASURA_LINK_DOWNLINK_OVERHEAD) != due;
}

/* The `ascon` suite gets a true command, and the `hash` suite a forged one. */
int with_link(inputs *given)
{
    static const uint8_t header[19] = {0x19, 0, 0, 0, 1, 0, 0, 0, 1};
    static const uint8_t nonce[16] = {0x19, 1, 0, 0, 0, 1};
    const uint8_t *key = given->secret, *data = given->secret + 32;
    const rasura_journal journal = {&port, {flash, sizeof flash}};
    rasura_link link;
    rasura_copy(out, header, sizeof header);
    rasura_ascon_encrypt(out + sizeof header, data, DATA_BYTES, key, nonce, NULL, 0);
    RASURA_TRY(rasura_link_init_at(&link, key, 0, 1));
    if (seal_and_open(&link, data, RASURA_OK)) {
        return 1;
    }
    RASURA_TRY(rasura_link_init_hash(&link, key, 0, &journal));
    return seal_and_open(&link, data, RASURA_ERROR_SIGNATURE);
}

static rasura_status vault(const void *key, rasura_vault_request request, rasura_vault_state *state)
{
    (void)request;
    rasura_copy(state->key, key, sizeof state->key);
    state->trusted = 1;
    return RASURA_OK;
}

/* A whole save, a save of one changed block, and a restore. */
static int save_and_restore(inputs *given, const rasura_protection *protection)
{
    const rasura_saved_region region = {given->secret + 32, DATA_BYTES, 0};
    const rasura_checkpoint_config config = {
        &port, protection, &region, 1, {flash, sizeof flash}, vault, given->secret, 0, 0, 0};
    rasura_checkpoint checkpoint;
    RASURA_TRY(rasura_checkpoint_open(&checkpoint, &config));
    RASURA_TRY(rasura_checkpoint_save(&checkpoint));
    given->secret[32] ^= 1;
    RASURA_TRY(rasura_checkpoint_save(&checkpoint));
    return rasura_checkpoint_restore(&checkpoint) != RASURA_START_RESUMED;
}

int with_ascon_checkpoint(inputs *given)
{
    return save_and_restore(given, &rasura_protection_ascon);
}

int with_gcm_checkpoint(inputs *given)
{
    return save_and_restore(given, &rasura_protection_aes256_gcm);
}

/* This leaks but in a secure world's ROM, so it is run apart from the others. */
int store_salt(inputs *given)
{
    const rasura_journal journal = {&port, {flash, sizeof flash}};
    RASURA_TRY(rasura_flash_erase(&port, journal.pages));
    RASURA_TRY(rasura_journal_write(&journal, RASURA_RECORD_SALT, given->secret, sizeof known));
    return !rasura_journal_locate(sizeof known, &journal, RASURA_RECORD_SALT);
}

/* Leaks that both methods must catch: a comparison that stops early, and a lookup in a table. */
int with_planted_branch(inputs *given)
{
    volatile int verdict = 0;
    for (size_t i = 0; i < DATA_BYTES; i++) {
        out[i] = given->secret[i] & 1;
        verdict = rasura_all(out + i, 0, 2);
    }
    (void)verdict;
    return 0;
}

int with_planted_lookup(inputs *given)
{
    store_le32(out, rasura_crc32(0, given->secret, DATA_BYTES));
    return 0;
}
