/* The identity pages are written for the first owner. Some chips then lock them for life, so with
 * isolation all that belongs to one owner is in the journal: the salt of the seed, the state, and
 * the identity of any owner after the first. */
#include "rasura/device.h"

#include "base/internal.h"
#include "isolation.h"
#include "rasura/hmac.h"
#include "rasura/state.h"
#include "suites.h"

static size_t before_crc(int with_helper)
{
    return sizeof(rasura_charter) + (with_helper ? RASURA_PUF_HELPER_BYTES : 0);
}

static int is_whole(const uint8_t *pages, size_t crc_at)
{
    return pages[0] == RASURA_IDENTITY_FORMAT_CHARTER &&
           rasura_crc32(0, pages, crc_at) == load_le32(pages + crc_at);
}

static uint8_t *lock_unit(const rasura_device *device)
{
    return device->identity.start + device->identity.length - rasura_flash_unit(device->port);
}

static rasura_enrolment stage_of_pages(const rasura_device *device)
{
    const rasura_port *port = device->port;
    const uint8_t *pages = device->identity.start;
    const size_t unit = rasura_flash_unit(port);
    /* Any written bit locks. The identity was checked first, so a torn lock is a good one. Without
     * isolation a transfer erases locked pages, so there the lock alone says nothing. */
    const int marked = !rasura_flash_is_blank(port, lock_unit(device), unit);
    if (marked && is_isolated(device) &&
        rasura_flash_readable(port, lock_unit(device), unit) == RASURA_OK) {
        return RASURA_LOCKED;
    }
    /* A torn erase damages the lock's unit too, but leaves no whole identity. */
    const size_t crc_at = before_crc(has_puf(device));
    if (rasura_flash_readable(port, pages, crc_at + RASURA_WORD_BYTES) != RASURA_OK ||
        !is_whole(pages, crc_at)) {
        return RASURA_BLANK;
    }
    return marked ? RASURA_LOCKED : RASURA_UNLOCKED;
}

int rasura_device_keeps_pages(const rasura_device *device)
{
    return is_isolated(device) && stage_of_pages(device) == RASURA_LOCKED;
}

rasura_enrolment rasura_device_enrolment(const rasura_device *device)
{
    const uint8_t marks = rasura_state_marks(device);
    return marks & RASURA_MARK_VACANT     ? RASURA_BLANK
           : marks & RASURA_MARK_UNLOCKED ? RASURA_UNLOCKED
                                          : stage_of_pages(device);
}

const rasura_identity *rasura_device_identity(const rasura_device *device)
{
    const uint8_t *later = is_isolated(device)
                               ? rasura_journal_locate(sizeof(rasura_identity), &device->journal,
                                                       RASURA_RECORD_IDENTITY)
                               : NULL;
    return (const rasura_identity *)(later ? later : device->identity.start);
}

static int can_serve(const rasura_identity *identity, const rasura_device *device)
{
    const int behind_latch = is_isolated(device) && !has_puf(device);
    const int has_mac = identity->options & RASURA_OPTION_MAC;
    /* A boot key vouches for a measurement, and comes from the MAC key. */
    if (behind_latch && (!has_mac || (identity->options & RASURA_OPTION_FAST_BOOT))) {
        return 0;
    }
    if (identity->options & RASURA_OPTION_MAC_ORDERS ? !has_mac : !RASURA_WITH_SIGNED_ORDERS) {
        return 0;
    }
    return identity->suite == RASURA_SUITE_LMS || uses_xmss(identity);
}

/* The secret is unpredictable if either the chip's random source or the host's is. */
static rasura_status draw_secret(uint8_t secret[RASURA_KEY_BYTES], const rasura_port *port,
                                 const uint8_t entropy[RASURA_KEY_BYTES])
{
    rasura_wipe(secret, RASURA_KEY_BYTES);
    if (port->random) {
        RASURA_TRY(port->random(port->context, secret, RASURA_KEY_BYTES));
    }
    rasura_hkdf_extract(secret, entropy, RASURA_KEY_BYTES, secret, RASURA_KEY_BYTES);
    return RASURA_OK;
}

/* The device is blank from the first write here until the last. */
static rasura_status move_in(const rasura_device *device, rasura_charter *charter, size_t crc_at,
                             const uint8_t secret[RASURA_KEY_BYTES], int keeps_pages)
{
    const rasura_port *port = device->port;
    const rasura_journal *journal = &device->journal;
    if (keeps_pages) {
        RASURA_TRY(rasura_state_mark(device, 0, RASURA_MARK_VACANT));
        RASURA_TRY(rasura_journal_keep_only(journal, 1U << RASURA_RECORD_STATE));
        RASURA_TRY(rasura_journal_write(journal, RASURA_RECORD_IDENTITY, &charter->identity,
                                        sizeof charter->identity));
    } else {
        RASURA_TRY(rasura_flash_erase(port, device->identity));
        RASURA_TRY(rasura_flash_erase(port, journal->pages));
    }
    if (is_isolated(device)) {
        rasura_state state;
        rasura_state_read(&state, device);
        /* The count goes on from one owner to the next. */
        rasura_wipe(&state, offsetof(rasura_state, order_count) + (keeps_pages ? 0 : 4));
        store_le32(state.security_number, 0);
        rasura_copy(state.release_key, charter->release_key, sizeof state.release_key);
        state.marks = keeps_pages ? RASURA_MARK_UNLOCKED : 0;
        rasura_wipe(charter->entropy, sizeof charter->entropy);
        RASURA_TRY(rasura_journal_write(journal, RASURA_RECORD_SALT, secret, RASURA_KEY_BYTES));
        RASURA_TRY(rasura_state_write(device, &state));
    } else {
        rasura_copy(charter->entropy, secret, sizeof charter->entropy);
    }
    store_le32((uint8_t *)charter + crc_at, rasura_crc32(0, charter, crc_at));
    return keeps_pages ? RASURA_OK
                       : rasura_flash_write(port, device->identity.start, charter,
                                            crc_at + RASURA_WORD_BYTES);
}

rasura_status rasura_device_enrol(const rasura_device *device, uint8_t *pages, size_t length)
{
    rasura_charter *charter = (rasura_charter *)pages;
    if (rasura_device_enrolment(device) == RASURA_LOCKED) {
        return RASURA_ERROR_STATE;
    }
    const int keeps_pages = rasura_device_keeps_pages(device);
    const size_t crc_at = before_crc(has_puf(device) && !keeps_pages);
    if (length != crc_at + RASURA_WORD_BYTES || !is_whole(pages, crc_at)) {
        return RASURA_ERROR_MALFORMED;
    }
    if (!can_serve(&charter->identity, device)) {
        return RASURA_ERROR_UNSUPPORTED;
    }
    uint8_t secret[RASURA_KEY_BYTES];
    rasura_status status = draw_secret(secret, device->port, charter->entropy);
    if (status == RASURA_OK) {
        status = move_in(device, charter, crc_at, secret, keeps_pages);
    }
    rasura_wipe(secret, sizeof secret);
    return status;
}

rasura_status rasura_device_lock(const rasura_device *device,
                                 const uint8_t device_id[RASURA_ID_BYTES])
{
    static const uint8_t locked[RASURA_WORD_BYTES] = {0};
    if (rasura_device_enrolment(device) == RASURA_BLANK) {
        return RASURA_ERROR_STATE;
    }
    if (!rasura_equal(device_id, rasura_device_identity(device)->device_id, RASURA_ID_BYTES)) {
        return RASURA_ERROR_ADDRESSEE;
    }
    return stage_of_pages(device) == RASURA_LOCKED
               ? rasura_state_mark(device, RASURA_MARK_UNLOCKED, 0)
               : rasura_flash_write(device->port, lock_unit(device), locked, sizeof locked);
}

rasura_status rasura_device_seed(uint8_t seed[RASURA_KEY_BYTES], const rasura_device *device)
{
    const rasura_charter *charter = (const rasura_charter *)device->identity.start;
    const uint8_t *helper = device->identity.start + sizeof *charter;
    if (!is_isolated(device)) {
        return rasura_flash_read(device->port, seed, charter->entropy, RASURA_KEY_BYTES);
    }
    const uint8_t *salt =
        rasura_journal_locate(RASURA_KEY_BYTES, &device->journal, RASURA_RECORD_SALT);
    if (!salt) {
        return RASURA_ERROR_NO_KEY;
    }
    /* What the silicon adds. */
    if (has_puf(device)) {
        RASURA_TRY(rasura_puf_rebuild(seed, device->puf.start, helper));
    } else {
        device->factory_id(seed);
    }
    rasura_hkdf_extract(seed, salt, RASURA_KEY_BYTES, seed,
                        has_puf(device) ? RASURA_KEY_BYTES : RASURA_FACTORY_ID_BYTES);
    return RASURA_OK;
}
