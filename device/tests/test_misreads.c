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

int main(void)
{
    static const uint8_t secret[32] = {7}, state[48] = {8}, filler[200] = {9};
    rasura_port port = bench_open(&board);
    const rasura_journal journal = {&port, bench_pages(&board, 1, 2)};
    uint8_t found[sizeof state];
    port.read = misread;
    reads_until_bad = -1;
    CHECK(rasura_journal_write(&journal, RASURA_RECORD_SALT, secret, sizeof secret) == RASURA_OK);
    CHECK(rasura_journal_write(&journal, RASURA_RECORD_STATE, state, sizeof state) == RASURA_OK);
    CHECK(rasura_journal_write(&journal, RASURA_RECORD_OWN, filler, sizeof filler) == RASURA_OK);
    before = board;
    for (int empties = 0; empties < 2; empties++) {
        unsigned refusals = 0;
        for (long read = 0; reads_until_bad < 0 || read == 0; read++) {
            board = before;
            reads_until_bad = read;
            const rasura_status status =
                empties ? rasura_journal_keep_only(&journal, ~0U)
                        : rasura_journal_write(&journal, RASURA_RECORD_OWN, filler, sizeof filler);
            const long left = reads_until_bad;
            reads_until_bad = -1;
            refusals += status != RASURA_OK;
            CHECK(rasura_journal_read(found, sizeof secret, &journal, RASURA_RECORD_SALT) ==
                  RASURA_OK);
            CHECK(memcmp(found, secret, sizeof secret) == 0);
            CHECK(rasura_journal_read(found, sizeof state, &journal, RASURA_RECORD_STATE) ==
                  RASURA_OK);
            reads_until_bad = left;
        }
        CHECK(refusals > 0 && rasura_journal_erases(&journal) == 2);
    }
    return 0;
}
