/* Every user of flash, on flash of several shapes, with power cut at every operation. */
#include <stdio.h>
#include <string.h>

#include "base/internal.h"
#include "rasura/checkpoint.h"
#include "rasura/erase.h"
#include "rasura/install.h"
#include "rasura/link.h"
#include "rasura/sha256.h"
#include "support/check.h"
#include "support/owner.h"

enum {
    PAGE = BENCH_PAGE_BYTES,
    KINDS = 2,
    LONGEST = 252,
    IMAGE_BYTES = 700,
    GAP_FROM = 36, /* of the image, which is never sent */
    GAP_TO = 532
};

static owned it;
static bench *const board = &it.board;
static const rasura_port *const port = &it.port;
static const rasura_device *const device = &it.device;
static unsigned long cuts, failed_reads;

/* Runs `act` once for each of its flash operations, cutting power there, and then once to its end.
 * `check` sees what each run left, and whether that was the last. */
static void sweep(rasura_status (*act)(void), void (*check)(int finished))
{
    static bench before;
    const rasura_authority authority = it.authority;
    before = *board;
    for (unsigned long operation = 0, finished = 0; !finished; operation++) {
        *board = before;
        it.authority = authority;
        bench_cut_power(board, operation);
        const rasura_status status = act();
        finished = !bench_power_up(board);
        CHECK(!finished || status == RASURA_OK);
        check((int)finished);
        if (!finished) { /* and the next attempt succeeds */
            it.authority = authority;
            CHECK(act() == RASURA_OK);
            check(1);
            cuts++;
            failed_reads += board->failed_reads;
        }
    }
}

static void the_writer_takes_any_pieces_and_gaps(void)
{
    static uint8_t wanted[2 * PAGE];
    for (unsigned round = 0; round < 50; round++) {
        owner_prepare(&it, 0);
        uint8_t *flash = device->slot.start;
        rasura_writer writer;
        rasura_writer_start(&writer, port, flash);
        memset(wanted, RASURA_ERASED, sizeof wanted);
        size_t at = 0;
        for (size_t length = 0; at < PAGE; at += length) {
            length = seeded_word() % (seeded_word() % 2 ? 9 : 600);
            if (seeded_word() % 3) {
                seeded_bytes(wanted + at, length);
                CHECK(rasura_writer_put(&writer, wanted + at, length) == RASURA_OK);
            } else {
                rasura_writer_skip(&writer, length);
            }
        }
        CHECK(rasura_writer_finish(&writer) == RASURA_OK);
        CHECK(memcmp(flash, wanted, sizeof wanted) == 0);
        CHECK(writer.at == flash + rasura_flash_padded(port, at));
        CHECK(rasura_all(writer.unit, 0, sizeof writer.unit));
    }
}

/* The journal. */

static const size_t lengths[KINDS] = {LONGEST, 100};
static uint8_t old_records[KINDS][LONGEST], new_records[KINDS][LONGEST];
static size_t changed;

static int journal_holds(uint8_t records[KINDS][LONGEST])
{
    int same = 1;
    for (size_t i = 0; i < KINDS; i++) {
        uint8_t record[LONGEST]; /* zeros if there is none, as in the model */
        RASURA_IGNORE(
            rasura_journal_read(record, lengths[i], &device->journal, (rasura_record_kind)(i + 1)));
        same &= memcmp(record, records[i], lengths[i]) == 0;
    }
    return same;
}

static rasura_status write_record(void)
{
    return rasura_journal_write(&device->journal, (rasura_record_kind)(changed + 1),
                                new_records[changed], lengths[changed]);
}

static void check_records(int finished)
{
    CHECK(journal_holds(new_records) || (!finished && journal_holds(old_records)));
}

static void change_a_record(void)
{
    memcpy(old_records, new_records, sizeof old_records);
    changed = seeded_word() % KINDS;
    seeded_bytes(new_records[changed], lengths[changed]);
    if (seeded_word() % 4 == 0) {
        memset(new_records[changed], RASURA_ERASED, lengths[changed]);
    }
}

static void a_record_is_the_old_one_or_the_new(void)
{
    owner_prepare(&it, 0);
    memset(new_records, 0, sizeof new_records);
    for (unsigned step = 0; step < 28; step++) { /* at least once round the ring */
        change_a_record();
        sweep(write_record, check_records);
    }
    for (unsigned step = 0; step < 400; step++) { /* and with damage upon damage */
        change_a_record();
        bench_cut_power(board, seeded_word() % (4 + 400 / rasura_flash_unit(port)));
        const rasura_status status = write_record();
        CHECK(bench_power_up(board) || status == RASURA_OK);
        check_records(status == RASURA_OK);
        if (!journal_holds(new_records)) {
            memcpy(new_records, old_records, sizeof old_records);
        }
    }
}

static uint32_t old_note, new_note;

/* As its users do, it falls back on a record, which turns the page. */
static rasura_status write_note(void)
{
    while (rasura_journal_jot(&device->journal, RASURA_RECORD_LINK_EPOCH, new_note) != RASURA_OK) {
        RASURA_TRY(write_record());
    }
    return RASURA_OK;
}

static void check_note(int finished)
{
    const uint32_t note = rasura_journal_note(&device->journal, RASURA_RECORD_LINK_EPOCH);
    CHECK(note == new_note || (!finished && note == old_note));
    CHECK(rasura_journal_note(&device->journal, RASURA_RECORD_CHECKPOINT_LOG) == 5);
}

static void a_note_is_the_old_one_or_the_new(void)
{
    const uint32_t widest = (UINT32_C(1) << RASURA_NOTE_BITS) - 1;
    owner_prepare(&it, 0);
    CHECK(write_record() == RASURA_OK);
    CHECK(rasura_journal_jot(&device->journal, RASURA_RECORD_INSTALL, widest + 1) != RASURA_OK);
    if (rasura_journal_jot(&device->journal, RASURA_RECORD_CHECKPOINT_LOG, 5) != RASURA_OK) {
        CHECK(rasura_flash_unit(port) > 32);
        return;
    }
    for (new_note = 0; rasura_journal_erases(&device->journal) < 4;) {
        const uint32_t choices[] = {0, widest, seeded_word() & widest};
        old_note = new_note;
        new_note = choices[seeded_word() % 3];
        sweep(write_note, check_note);
    }
}

/* The identity pages. */

static rasura_status enrol_and_lock(void)
{
    if (rasura_device_enrolment(device) != RASURA_LOCKED) {
        RASURA_TRY(rasura_device_enrol(device, it.pages, sizeof it.pages));
    }
    return rasura_device_lock(device, it.pages + offsetof(rasura_identity, device_id));
}

static void check_identity(int finished)
{
    const rasura_enrolment enrolment = rasura_device_enrolment(device);
    CHECK(!finished || enrolment == RASURA_LOCKED);
    if (enrolment != RASURA_BLANK) {
        CHECK(rasura_flash_readable(port, device->identity.start, sizeof it.pages) == RASURA_OK);
        CHECK(memcmp(device->identity.start, it.pages, sizeof it.pages) == 0);
    }
}

static void only_a_whole_identity_is_ever_locked(void)
{
    owner_prepare(&it, RASURA_OPTION_MAC);
    sweep(enrol_and_lock, check_identity);
}

/* Installs. */

static uint8_t images[2][IMAGE_BYTES];
static rasura_message manifest;
static uint8_t version;

static void offer(uint8_t offered)
{
    uint8_t *image = images[version = offered];
    rasura_manifest offer = {.release = {{0}, {version}, {1}, {0}}};
    seeded_bytes(image, IMAGE_BYTES);
    memset(image + GAP_FROM, RASURA_ERASED, GAP_TO - GAP_FROM);
    store_le32(offer.release.size, IMAGE_BYTES);
    rasura_sha256_hash(offer.release.digest, image, IMAGE_BYTES);
    CHECK(rasura_authority_challenge(offer.device_nonce, &it.authority) == RASURA_OK);
    manifest = owner_command(&it, RASURA_MESSAGE_INSTALL, &offer, sizeof offer);
}

static rasura_status install(void)
{
    const uint8_t *image = images[version];
    rasura_install job;
    RASURA_TRY(rasura_install_begin(&job, &it.authority, NULL, 0, &manifest));
    RASURA_TRY(rasura_install_write(&job, 0, image, GAP_FROM));
    for (uint32_t at = GAP_TO; at < IMAGE_BYTES; at += 12) {
        RASURA_TRY(rasura_install_write(&job, at, image + at, 12));
    }
    return rasura_install_finish(&job);
}

static void check_slot(int finished)
{
    rasura_installation current;
    rasura_install_current(&current, device);
    const int may_start = rasura_install_check(device) == RASURA_OK;
    CHECK(!finished || (may_start && current.release.version[0] == version));
    if (may_start) {
        CHECK(rasura_flash_readable(port, device->slot.start, device->slot.length) == RASURA_OK);
        CHECK(memcmp(device->slot.start, images[current.release.version[0]], IMAGE_BYTES) == 0);
    }
}

static void no_mixture_of_images_may_start(void)
{
    owner_enrol(&it, RASURA_OPTION_MAC | RASURA_OPTION_FAST_BOOT);
    for (uint8_t each = 0; each < 2; each++) {
        offer(each);
        sweep(install, check_slot);
    }
}

/* Erasure. */

static void fill_of_any_length_reaches_regions_that_lie_apart(void)
{
    static uint8_t ram[1024], fill[3 * PAGE];
    owner_enrol(&it, RASURA_OPTION_MAC);
    const rasura_region regions[] = {device->slot, bench_pages(board, 15, 1), {ram, sizeof ram}};
    const rasura_area area = {regions, 2, 1};
    const rasura_erase_protocol *const protocols[] = {&rasura_erase_pose_random, NULL};
    const rasura_hash *const hashes[] = {&rasura_hash_sha256, NULL};
    const rasura_repertoire repertoire = {protocols, hashes};
    rasura_erase_request request = {.protocol = RASURA_PROTOCOL_POSE_RANDOM,
                                    .hash = RASURA_HASH_SHA256,
                                    .memories = RASURA_ERASE_FLASH};
    rasura_erasure erasure;
    CHECK(rasura_authority_challenge(request.device_nonce, &it.authority) == RASURA_OK);
    rasura_message message = owner_command(&it, RASURA_MESSAGE_ERASE, &request, sizeof request);
    CHECK(rasura_erase_accept(&erasure, &it.authority, &area, &repertoire, &message) == RASURA_OK);
    CHECK(rasura_erase_begin(&erasure) == RASURA_OK);
    seeded_bytes(fill, sizeof fill);
    while (erasure.filled < sizeof fill) {
        const rasura_region landing = rasura_erase_landing(&erasure);
        const size_t length = smaller(landing.length, 4 + 4 * (seeded_word() % 100));
        memcpy(landing.start, fill + erasure.filled, length);
        CHECK(rasura_erase_fill(&erasure, erasure.filled, length) == RASURA_OK);
    }
    CHECK(memcmp(regions[0].start, fill, 2 * PAGE) == 0);
    CHECK(memcmp(regions[1].start, fill + 2 * PAGE, PAGE) == 0);
}

/* Checkpoints. */

static uint8_t state[500], old_state[sizeof state], new_state[sizeof state];
static rasura_checkpoint_config config;

static rasura_status save(void)
{
    rasura_checkpoint checkpoint;
    memcpy(state, new_state, sizeof state);
    RASURA_TRY(rasura_checkpoint_open(&checkpoint, &config));
    return rasura_checkpoint_save(&checkpoint);
}

static void check_state(int finished)
{
    rasura_checkpoint checkpoint;
    memset(state, 0, sizeof state);
    CHECK(rasura_checkpoint_open(&checkpoint, &config) == RASURA_OK);
    CHECK(rasura_checkpoint_restore(&checkpoint) == RASURA_START_RESUMED);
    CHECK(memcmp(state, new_state, sizeof state) == 0 ||
          (!finished && memcmp(state, old_state, sizeof state) == 0));
}

static void start_saving(void)
{
    static const uint8_t install_id[RASURA_ID_BYTES] = {1};
    static const rasura_saved_region region = {state, sizeof state, 0};
    static rasura_vault_store store;
    owner_prepare(&it, 0);
    store = (rasura_vault_store){.journal = &device->journal, .install_id = install_id};
    config = (rasura_checkpoint_config){.port = port,
                                        .protection = &rasura_protection_ascon,
                                        .regions = &region,
                                        .region_count = 1,
                                        .storage = bench_pages(board, 12, 4),
                                        .vault = rasura_vault_in_journal,
                                        .vault_context = &store};
    CHECK(save() == RASURA_OK);
}

static void a_checkpoint_is_the_old_state_or_the_new(void)
{
    start_saving();
    for (unsigned step = 0; step < 24; step++) {
        memcpy(old_state, new_state, sizeof state);
        new_state[seeded_word() % sizeof state]++;
        config.options = step % 8 == 7 ? RASURA_CHECKPOINT_ALWAYS_WHOLE : 0;
        sweep(save, check_state);
    }

    rasura_checkpoint checkpoint;
    if (board->shape.has_ecc) {
        memset(board->damaged + 12 * PAGE / RASURA_WORD_BYTES, 1, 4 * PAGE / RASURA_WORD_BYTES);
        CHECK(rasura_checkpoint_open(&checkpoint, &config) == RASURA_OK);
        CHECK(rasura_checkpoint_restore(&checkpoint) == RASURA_START_ALTERED);
    }
    config.storage = bench_pages(board, 12, 2); /* one sector, if they are mixed */
    CHECK(rasura_checkpoint_open(&checkpoint, &config) ==
          (board->shape.is_mixed ? RASURA_ERROR_MALFORMED : RASURA_OK));
}

static void saves_go_round_every_slot_and_most_marks_take_one_unit(void)
{
    unsigned uses[4] = {0};
    rasura_checkpoint checkpoint;
    start_saving();
    config.slot_count = 4;
    for (unsigned boot = 0; boot < 1000; boot++) {
        new_state[0]++;
        CHECK(save() == RASURA_OK);
        check_state(1);
        CHECK(rasura_checkpoint_open(&checkpoint, &config) == RASURA_OK);
        uses[checkpoint.vault.mark.slot]++;
    }
    CHECK(uses[0] > 200 && uses[1] > 200 && uses[2] > 200 && uses[3] > 200);
    const uint32_t marks = load_le32(checkpoint.vault.writes);
    CHECK(marks > 2000 && rasura_journal_erases(&device->journal) * PAGE < 8 * marks);
    config.slot_count = 3;
    CHECK(rasura_checkpoint_open(&checkpoint, &config) == RASURA_ERROR_MALFORMED);
}

/* The link. */

static void no_epoch_is_used_twice(void)
{
    static const uint8_t key[16];
    uint32_t highest = 0;
    owner_prepare(&it, 0);
    for (unsigned boot = 0; boot < 600; boot++) {
        rasura_link link;
        bench_cut_power(board, seeded_word() % 8);
        const rasura_status status = rasura_link_init(&link, key, 1, &device->journal);
        CHECK(bench_power_up(board) || status == RASURA_OK);
        CHECK(status == RASURA_OK ? link.epoch > highest : link.epoch == 0);
        highest = link.epoch ? link.epoch : highest;
    }
    CHECK(highest > 200);
}

static void a_unit_wider_than_the_build_takes_is_refused(void)
{
    static const uint8_t record[4];
    owner_prepare(&it, 0);
    it.port.write_bytes = 2 * RASURA_MAX_WRITE_BYTES;
    CHECK(rasura_journal_write(&device->journal, RASURA_RECORD_INSTALL, record, sizeof record) ==
          RASURA_ERROR_UNSUPPORTED);
}

/* A port that sets none of the members for shape. The CRC is of what the first ROM stores.
 * Entries of these lengths always leave room for an urgent one, so both turn their pages alike. */
static void plain_words_are_stored_as_they_always_were(void)
{
    uint8_t record[LONGEST];
    owner_prepare(&it, 0);
    for (size_t step = 0; step < 100; step++) {
        memset(record, (int)step, sizeof record);
        CHECK(rasura_journal_write(&device->journal, (rasura_record_kind)(1 + step % 3), record,
                                   32 + step * 7 % 6 * 40) == RASURA_OK);
    }
    CHECK(rasura_crc32(0, device->journal.pages.start, device->journal.pages.length) == 0x24c94e34);
}

int main(void)
{
    static const bench_shape shapes[] = {{4, 1, 0}, {8, 1, 0}, {256, 1, 0}, {1, 0, 1}, {32, 1, 1}};
    plain_words_are_stored_as_they_always_were();
    a_unit_wider_than_the_build_takes_is_refused();
    saves_go_round_every_slot_and_most_marks_take_one_unit();
    for (size_t i = 0; i < sizeof shapes / sizeof *shapes; i++) {
        bench_next_shape = shapes[i];
        cuts = failed_reads = 0;
        the_writer_takes_any_pieces_and_gaps();
        a_record_is_the_old_one_or_the_new();
        a_note_is_the_old_one_or_the_new();
        only_a_whole_identity_is_ever_locked();
        no_mixture_of_images_may_start();
        fill_of_any_length_reaches_regions_that_lie_apart();
        a_checkpoint_is_the_old_state_or_the_new();
        no_epoch_is_used_twice();
        printf("%zu-byte writes%s: %lu cuts, %lu failed reads\n", shapes[i].write_bytes,
               shapes[i].is_mixed ? ", mixed sectors" : "", cuts, failed_reads);
        CHECK(cuts > 100 && (failed_reads > 100) == shapes[i].has_ecc);
    }
    return 0;
}
