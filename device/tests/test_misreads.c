/* The journal as a ROM with isolation builds it. It holds the only copy of the device's secret. */
#define RASURA_ISOLATED 1
#include "flash/journal.c" // NOLINT(bugprone-suspicious-include)

#include <string.h>

#include "support/bench.h"
#include "support/check.h"

static bench board, before;
static long reads_until_bad;

/* One read gives a wrong bit, as on a sagging supply. */
static void misread(void *context, uint8_t *out, const uint8_t *flash, size_t length)
{
    (void)context;
    memcpy(out, flash, length);
    out[0] ^= reads_until_bad-- == 0;
}

static int holds(const rasura_journal *journal, rasura_record_kind kind, const uint8_t *record,
                 size_t length)
{
    uint8_t found[RASURA_RECORD_MAX_BYTES];
    return rasura_journal_read(found, length, journal, kind) == RASURA_OK &&
           memcmp(found, record, length) == 0;
}

/* The pages are numbered 1 to 3, so that one wrong bit makes two alike. The newest has two states
 * and two notes, for a misread to fall back on. Each read of a page turn is spoiled in turn. */
int main(void)
{
    static const uint8_t secret[4] = {7}, owner[4] = {6}, filler[252] = {9};
    static const uint8_t old_state[12] = {4}, state[12] = {8};
    static const struct {
        rasura_record_kind kind;
        const uint8_t *record;
        size_t length;
    } history[] = {
        {RASURA_RECORD_SALT, secret, sizeof secret},
        {RASURA_RECORD_STATE, old_state, sizeof old_state},
        {RASURA_RECORD_IDENTITY, owner, sizeof owner},
        {RASURA_RECORD_OWN, filler, sizeof filler},
        {RASURA_RECORD_OWN, filler, sizeof filler},
        {RASURA_RECORD_OWN, filler, sizeof filler},
        {RASURA_RECORD_STATE, state, sizeof state},
    };
    rasura_port port = bench_open(&board);
    const rasura_journal journal = {&port, bench_pages(&board, 1, 3)};
    port.read = misread;
    reads_until_bad = -1;
    for (size_t i = 0; i < sizeof history / sizeof *history; i++) {
        CHECK(rasura_journal_write(&journal, history[i].kind, history[i].record,
                                   history[i].length) == RASURA_OK);
    }
    CHECK(rasura_journal_jot(&journal, RASURA_RECORD_LINK_EPOCH, 1) == RASURA_OK);
    CHECK(rasura_journal_jot(&journal, RASURA_RECORD_LINK_EPOCH, 2) == RASURA_OK);
    CHECK(rasura_journal_erases(&journal) == 3);
    before = board;
    for (int empties = 0; empties < 2; empties++) {
        unsigned refusals = 0;
        for (long read = 0, was_spoiled = 1; was_spoiled; read++) {
            board = before;
            reads_until_bad = read;
            const rasura_status status =
                empties ? rasura_journal_keep_only(&journal, ~0U)
                        : rasura_journal_write(&journal, RASURA_RECORD_OWN, filler, sizeof filler);
            was_spoiled = reads_until_bad < 0;
            reads_until_bad = -1;
            refusals += status != RASURA_OK;
            CHECK(holds(&journal, RASURA_RECORD_SALT, secret, sizeof secret));
            CHECK(holds(&journal, RASURA_RECORD_IDENTITY, owner, sizeof owner));
            CHECK(holds(&journal, RASURA_RECORD_STATE, state, sizeof state));
            CHECK(rasura_journal_note(&journal, RASURA_RECORD_LINK_EPOCH) == 2);
        }
        CHECK(refusals > 0 && rasura_journal_erases(&journal) == 4);
    }
    return 0;
}
