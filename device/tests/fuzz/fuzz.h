/* A target starts from something valid and reads a tape to learn what to do to it. A tape that has
 * run out reads as zeros, which always mean "leave it alone", so the empty tape is the one seed. */
#ifndef RASURA_TESTS_FUZZ_H
#define RASURA_TESTS_FUZZ_H

#include "../support/check.h"

typedef struct tape {
    const uint8_t *next;
    size_t left;
} tape;

uint8_t tape_byte(tape *from);

/* Returns a number below `limit`, which is at most 65536. */
size_t tape_below(tape *from, size_t limit);

/* Makes up to three edits in place. Returns 1 if the bytes now differ. */
int tape_edit(tape *from, uint8_t *bytes, size_t length);

/* A copy on the heap, so that ASan knows exactly where it ends. Free `bytes`. */
typedef struct mutant {
    uint8_t *bytes;
    size_t length;
    int differs;
} mutant;

/* Edits a copy, cuts it short or lengthens it. */
mutant tape_mutant(tape *from, const void *original, size_t length);

/* Each aborts if a property fails. It returns 1 if the input was accepted in the end, and 0 if it
 * was refused; a run that has not seen both fails. */
typedef int fuzz_target(tape *from);
fuzz_target fuzz_frames, fuzz_link, fuzz_hss, fuzz_xmss, fuzz_slhdsa, fuzz_certificate, fuzz_attest,
    fuzz_erase, fuzz_install, fuzz_enrolment, fuzz_journal, fuzz_vault, fuzz_checkpoint,
    fuzz_visit_puf, fuzz_visit_latch, fuzz_call, fuzz_handover, fuzz_package, fuzz_transfer,
    fuzz_record, fuzz_staging, fuzz_updater;

#endif
