/* The journal on strict flash, with power cut at every operation. */
#include <string.h>

#include "rasura/bytes.h"
#include "rasura/journal.h"
#include "support/bench.h"
#include "support/check.h"

enum {
    KINDS = 3,
    LONGEST = 68
};

static const rasura_record_kind kinds[KINDS] = {RASURA_RECORD_GENERATION, RASURA_RECORD_INSTALL,
                                                RASURA_RECORD_LAST_KIND};
static const size_t lengths[KINDS] = {64, LONGEST, 4};

/* What the journal should hold. */
typedef struct model {
    uint8_t records[KINDS][LONGEST];
    int present[KINDS];
} model;

static bench board;
static rasura_port port;

static rasura_journal blank_journal(size_t pages)
{
    port = bench_open(&board);
    return (rasura_journal){&port, bench_pages(&board, 1, pages)};
}

static int holds(const rasura_journal *journal, const model *expected)
{
    int same = 1;
    for (size_t i = 0; i < KINDS; i++) {
        uint8_t record[LONGEST];
        rasura_status status = rasura_journal_read(record, lengths[i], journal, kinds[i]);
        same &= status == (expected->present[i] ? RASURA_OK : RASURA_ERROR_NOT_FOUND) &&
                memcmp(record, expected->records[i], lengths[i]) == 0;
    }
    return same;
}

/* Changes one record of the model, sometimes to look like erased flash, and returns which. */
static size_t change(model *records)
{
    size_t i = seeded_word() % KINDS;
    seeded_bytes(records->records[i], lengths[i]);
    if (seeded_word() % 4 == 0) {
        memset(records->records[i], RASURA_ERASED, lengths[i]);
    }
    records->present[i] = 1;
    return i;
}

static rasura_status store(const rasura_journal *journal, const model *records, size_t i)
{
    return rasura_journal_write(journal, kinds[i], records->records[i], lengths[i]);
}

static void a_cut_at_any_operation_leaves_the_old_record_or_the_new(size_t pages)
{
    rasura_journal journal = blank_journal(pages);
    model old = {0};
    unsigned cuts = 0;
    for (unsigned step = 0; step < 60; step++) {
        model new = old;
        size_t i = change(&new);
        const bench before = board;
        for (unsigned long operation = 0;; operation++, cuts++) {
            board = before;
            bench_cut_power(&board, operation);
            rasura_status status = store(&journal, &new, i);
            if (!bench_power_up(&board)) {
                CHECK(status == RASURA_OK && holds(&journal, &new));
                break;
            }
            CHECK(holds(&journal, &old) || holds(&journal, &new));
            CHECK(store(&journal, &new, i) == RASURA_OK && holds(&journal, &new));
        }
        old = new;
    }
    CHECK(cuts > 600);
}

static void cut_after_cut_loses_nothing(void)
{
    rasura_journal journal = blank_journal(2);
    model old = {0};
    for (unsigned step = 0; step < 4000; step++) {
        model new = old;
        size_t i = change(&new);
        bench_cut_power(&board, seeded_word() % 50);
        rasura_status status = store(&journal, &new, i);
        CHECK(bench_power_up(&board) || status == RASURA_OK);
        if (status == RASURA_OK || holds(&journal, &new)) {
            old = new;
        }
        CHECK(holds(&journal, &old));
    }
}

/* As on harvested power: each start writes a note or a record, and then an urgent record has only
 * the energy for its own words. */
static void an_urgent_record_waits_for_no_erasure(void)
{
    const rasura_journal journal = blank_journal(2);
    const rasura_record_kind urgent = RASURA_RECORD_CHECKPOINT_LOG, other = RASURA_RECORD_INSTALL;
    for (uint32_t start = 1; start < 2000; start++) {
        uint8_t record[RASURA_RECORD_URGENT_BYTES], found[sizeof record];
        seeded_bytes(record, sizeof record);
        if (seeded_word() % 4 == 0 || rasura_journal_jot(&journal, other, start) != RASURA_OK) {
            const size_t length = seeded_word() % 8 * RASURA_WORD_BYTES;
            CHECK(rasura_journal_write(&journal, other, record, length) == RASURA_OK);
        }
        bench_cut_power(&board, sizeof record / RASURA_WORD_BYTES + 2);
        const rasura_status status = rasura_journal_write(&journal, urgent, record, sizeof record);
        CHECK(bench_power_up(&board) == (status != RASURA_OK));
        CHECK(rasura_journal_read(found, sizeof found, &journal, urgent) == RASURA_OK);
        CHECK(memcmp(found, record, sizeof record) == 0);
    }
}

static void junk_in_the_pages_is_read_within_bounds(void)
{
    for (unsigned round = 0; round < 300; round++) {
        rasura_journal journal = blank_journal(2);
        model records = {0};
        size_t i = change(&records);
        CHECK(store(&journal, &records, i) == RASURA_OK);
        size_t kept = 12 + 8 + lengths[i];
        for (size_t at = kept; at < journal.pages.length; at += 4) {
            uint8_t *word = journal.pages.start + at;
            seeded_bytes(word, 4);
            word[3] = (uint8_t)~word[2]; /* passes for the length of an entry */
        }
        CHECK(holds(&journal, &records));
    }
}

static void bad_records_are_refused_and_lose_nothing(void)
{
    rasura_journal journal = blank_journal(2);
    rasura_journal one_page = {&port, bench_pages(&board, 4, 1)};
    const rasura_record_kind first = RASURA_RECORD_GENERATION, second = RASURA_RECORD_INSTALL;
    uint8_t record[256] = {1};
    CHECK(rasura_journal_write(&journal, first, record, 6) == RASURA_ERROR_MALFORMED);
    CHECK(rasura_journal_write(&journal, first, record, 256) == RASURA_ERROR_MALFORMED);
    CHECK(rasura_journal_write(&one_page, first, record, 4) == RASURA_ERROR_MALFORMED);
    CHECK(board.operations == 0);

    CHECK(rasura_journal_write(&journal, first, record, 252) == RASURA_OK);
    CHECK(rasura_journal_write(&journal, second, record, 252) == RASURA_ERROR_SPACE);
    CHECK(rasura_journal_read(record, 252, &journal, first) == RASURA_OK && record[0] == 1);
    CHECK(rasura_journal_read(record, 8, &journal, first) == RASURA_ERROR_MALFORMED);
    CHECK(rasura_all(record, 0, 8));
}

int main(void)
{
    a_cut_at_any_operation_leaves_the_old_record_or_the_new(2);
    a_cut_at_any_operation_leaves_the_old_record_or_the_new(3);
    cut_after_cut_loses_nothing();
    an_urgent_record_waits_for_no_erasure();
    junk_in_the_pages_is_read_within_bounds();
    bad_records_are_refused_and_lose_nothing();
    return 0;
}
