#include "rasura/install.h"

#include "base/bound.h"
#include "base/internal.h"
#include "keys/isolation.h"
#include "keys/suites.h"
#include "rasura/sha256.h"
#include "rasura/state.h"

enum {
    WORDS_A_YIELD = 4096
};

/* Slots start and end on page boundaries and sizes are whole words, so this can go by words. */
static int is_erased(const uint8_t *start, size_t length)
{
    const uint32_t *word = (const uint32_t *)(const void *)start;
    const uint32_t *end = word + length / RASURA_WORD_BYTES;
    uint32_t all = UINT32_MAX;
    while (word != end) {
        const uint32_t *pause = word + smaller((size_t)(end - word), WORDS_A_YIELD);
        rasura_yield();
        while (word != pause) {
            all &= *word++;
        }
    }
    return all == UINT32_MAX;
}

static int fits(const rasura_release *release, const rasura_device *device)
{
    uint32_t size = load_le32(release->size);
    return size != 0 && size <= device->slot.length && size % RASURA_WORD_BYTES == 0;
}

rasura_status rasura_install_matches(const rasura_release *release, const rasura_device *device)
{
    size_t size = (size_t)load_le32(release->size);
    uint8_t digest[RASURA_DIGEST_BYTES];
    if (rasura_flash_readable(device->port, device->slot.start, device->slot.length) != RASURA_OK) {
        return RASURA_ERROR_DIGEST;
    }
    rasura_sha256_hash(digest, device->slot.start, size);
    if (!rasura_equal(digest, release->digest, sizeof digest) ||
        !is_erased(device->slot.start + size, device->slot.length - size)) {
        return RASURA_ERROR_DIGEST;
    }
    return RASURA_OK;
}

/* Without isolation, whoever sends the fill of an erasure writes the journal. So there a record
 * counts only with a seal, which takes the place of a rank that nothing could protect. */
RASURA_NOINLINE static void seal_of(uint8_t out[RASURA_KEY_BYTES], rasura_installation *record,
                                    const rasura_device *device)
{
    rasura_wipe(record->release.version, RASURA_VERSION_BYTES);
    RASURA_IGNORE(rasura_device_seed(out, device));
    rasura_key_derive_for(out, out, RASURA_LABEL_INSTALL_SEAL, record, sizeof *record);
}

void rasura_install_current(rasura_installation *out, const rasura_device *device)
{
    RASURA_IGNORE(rasura_journal_read(out, sizeof *out, &device->journal, RASURA_RECORD_INSTALL));
    if (!is_isolated(device)) {
        uint8_t given[RASURA_VERSION_BYTES], due[RASURA_KEY_BYTES];
        rasura_copy(given, out->release.version, sizeof given);
        seal_of(due, out, device);
        if (!rasura_equal(given, due, sizeof given)) {
            rasura_wipe(out, sizeof *out);
        }
        rasura_wipe(due, sizeof due);
    }
}

rasura_status rasura_install_check(const rasura_device *device)
{
    rasura_installation current;
    rasura_install_current(&current, device);
    if (rasura_device_enrolment(device) != RASURA_LOCKED || !fits(&current.release, device)) {
        return RASURA_ERROR_NOT_FOUND;
    }
    if (rasura_device_identity(device)->options & RASURA_OPTION_FAST_BOOT) {
        return RASURA_OK;
    }
    return rasura_install_matches(&current.release, device);
}

rasura_status rasura_install_verify(rasura_installation *out, const rasura_device *device)
{
    rasura_install_current(out, device);
    return fits(&out->release, device) ? rasura_install_matches(&out->release, device)
                                       : RASURA_ERROR_NOT_FOUND;
}

uint32_t rasura_install_link_key(uint8_t out[RASURA_LINK_KEY_BYTES],
                                 const uint8_t seed[RASURA_KEY_BYTES], const rasura_device *device,
                                 const rasura_installation *record)
{
    const rasura_identity *identity = rasura_device_identity(device);
    uint8_t root[RASURA_KEY_BYTES];
    rasura_key_derive(root, seed, RASURA_LABEL_LINK_ROOT, 0);
    if (has_mac_orders(identity)) {
        rasura_key_derive_for(root, root, RASURA_LABEL_SALTED_LINK_ROOT, record->link_salt,
                              sizeof record->link_salt);
    }
    const uint32_t address = rasura_key_link(out, root, record->release.install_id);
    rasura_wipe(root, sizeof root);
    return address;
}

rasura_status rasura_install_retire(const rasura_device *device)
{
    if (!is_isolated(device)) {
        /* An application or a fill may have written where the journal expects blank words. */
        return rasura_flash_erase(device->port, device->journal.pages);
    }
    rasura_installation current;
    rasura_install_current(&current, device);
    if (load_le32(current.release.size) == 0) {
        return RASURA_OK;
    }
    enum {
        AFTER_VERSION = offsetof(rasura_release, install_id)
    };
    store_le32(current.release.size, 0);
    rasura_wipe((uint8_t *)&current + AFTER_VERSION, sizeof current - AFTER_VERSION);
    return rasura_journal_write(&device->journal, RASURA_RECORD_INSTALL, &current, sizeof current);
}

static int is_downgrade(const rasura_release *offered, const rasura_device *device)
{
    rasura_installation current;
    rasura_install_current(&current, device);
    for (size_t i = 0; i < RASURA_VERSION_BYTES; i++) {
        if (offered->version[i] != current.release.version[i]) {
            return offered->version[i] < current.release.version[i];
        }
    }
    return 0;
}

static rasura_status admit(const rasura_installation *offered, const rasura_device *device,
                           uint8_t flags)
{
    rasura_state state;
    rasura_state_read(&state, device);
    if (flags >= 2 * RASURA_INSTALL_WIPE_DATA || !fits(&offered->release, device)) {
        return RASURA_ERROR_MALFORMED;
    }
    if (load_le32(offered->security_number) < load_le32(state.security_number) ||
        (!(flags & RASURA_INSTALL_DOWNGRADE) && is_downgrade(&offered->release, device))) {
        return RASURA_ERROR_DOWNGRADE;
    }
    return RASURA_OK;
}

rasura_status rasura_install_admit(rasura_installation *out, const rasura_device *device,
                                   const uint8_t board[8], const rasura_package *package,
                                   const rasura_install_terms *terms)
{
    rasura_heading heading;
    rasura_heading_for(&heading, RASURA_PURPOSE_PACKAGE);
    if (!rasura_equal(&package->heading, &heading, sizeof heading)) {
        return RASURA_ERROR_MALFORMED;
    }
    if (!rasura_equal(package->board, board, sizeof package->board)) {
        return RASURA_ERROR_ADDRESSEE;
    }
    copy_le32(out->release.size, package->size);
    rasura_copy(out->release.version, package->rank, sizeof package->rank);
    rasura_copy(out->release.install_id, terms->install_id, sizeof terms->install_id);
    rasura_copy(out->release.digest, package->digest, sizeof package->digest);
    rasura_copy(out->link_salt, terms->link_salt, sizeof terms->link_salt);
    copy_le32(out->security_number, package->security_number);
    return admit(out, device, terms->flags);
}

/* Opens either kind of order, and writes the record that it asks for. */
static rasura_status open_install(rasura_installation *record, uint8_t *flags,
                                  rasura_authority *authority, const uint8_t board[8],
                                  const rasura_message *message)
{
    const rasura_device *device = DEVICE_OF(authority);
    const int by_mac = !RASURA_WITH_SIGNED_ORDERS || rasura_device_takes_macs(device);
    union {
        rasura_install_order by_mac;
        rasura_manifest by_signature;
    } order;
    RASURA_TRY(rasura_command_open_once(&order,
                                        by_mac ? sizeof order.by_mac : sizeof order.by_signature,
                                        RASURA_MESSAGE_INSTALL, authority, message));
    if (by_mac) {
        const rasura_package *package = &order.by_mac.package;
        *flags = order.by_mac.terms.flags;
        RASURA_TRY(rasura_statement_is(authority->held.approved, package, sizeof *package));
        return rasura_install_admit(record, device, board, package, &order.by_mac.terms);
    }
    *flags = order.by_signature.flags;
    rasura_wipe(record, sizeof *record);
    rasura_copy(&record->release, &order.by_signature.release, sizeof record->release);
    return admit(record, device, *flags);
}

/* Without isolation, fill reaches the data region only once it has covered the journal. An erasure
 * that was cut short leaves no such thing: either its first sector is blank, or its last is as it
 * was. */
static int journal_holds_fill(const rasura_device *device)
{
    const rasura_region *pages = &device->journal.pages;
    const size_t cell = RASURA_DIGEST_BYTES;
    return !rasura_journal_erases(&device->journal) &&
           !rasura_flash_is_blank(device->port, pages->start, cell) &&
           !rasura_flash_is_blank(device->port, pages->start + pages->length - cell, cell);
}

rasura_status rasura_install_begin(rasura_install *install, rasura_authority *authority,
                                   const uint8_t board[8], int proved,
                                   const rasura_message *message)
{
    const rasura_device *device = DEVICE_OF(authority);
    uint8_t flags;
    RASURA_TRY(open_install(&install->record, &flags, authority, board, message));
    if ((flags & RASURA_INSTALL_AFTER_PROOF) && !proved) {
        return RASURA_ERROR_STATE;
    }
    install->device = device;
    install->written = 0;
    rasura_writer_start(&install->writer, device->port, device->slot.start);
    RASURA_TRY(rasura_state_obey(device));
    if (!is_isolated(device) && journal_holds_fill(device)) {
        RASURA_TRY(rasura_flash_erase(device->port, device->data)); /* while that still shows */
        flags &= (uint8_t)~RASURA_INSTALL_WIPE_DATA;
    }
    RASURA_TRY(rasura_install_retire(device));
    if ((flags & RASURA_INSTALL_WIPE_DATA) || (rasura_state_marks(device) & RASURA_MARK_FILLED)) {
        RASURA_TRY(rasura_flash_erase(device->port, device->data));
        RASURA_TRY(rasura_state_mark(device, RASURA_MARK_FILLED, 0));
    }
    return rasura_flash_erase(device->port, device->slot);
}

rasura_status rasura_install_write(rasura_install *install, uint32_t offset, const uint8_t *data,
                                   size_t length)
{
    uint32_t size = load_le32(install->record.release.size);
    if (offset > size || length > size - offset || (offset | length) % RASURA_WORD_BYTES) {
        return RASURA_ERROR_MALFORMED;
    }
    if (offset < install->written) {
        return RASURA_OK;
    }
    rasura_writer_skip(&install->writer, (size_t)(offset - install->written));
    install->written = offset + (uint32_t)length;
    return rasura_writer_put(&install->writer, data, length);
}

/* Not inlined, since its caller's frame must leave room for an erasure. */
RASURA_NOINLINE rasura_status rasura_install_finish(rasura_install *install)
{
    const rasura_device *device = DEVICE_OF(install);
    rasura_installation *record = &install->record;
    rasura_state state;
    RASURA_TRY(rasura_writer_finish(&install->writer));
    RASURA_TRY(rasura_install_matches(&record->release, device));
    rasura_state_read(&state, device);
    if (is_isolated(device) &&
        load_le32(record->security_number) > load_le32(state.security_number)) {
        copy_le32(state.security_number, record->security_number);
        RASURA_TRY(rasura_state_write(device, &state));
    }
    if (!is_isolated(device)) {
        uint8_t seal[RASURA_KEY_BYTES];
        seal_of(seal, record, device);
        rasura_copy(record->release.version, seal, RASURA_VERSION_BYTES);
    }
    /* One record is both install id and valid mark, so no cut can leave one without the other. */
    return rasura_journal_write(&device->journal, RASURA_RECORD_INSTALL, record, sizeof *record);
}
