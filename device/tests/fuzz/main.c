/* fuzz TARGET RUNS [SEED]: mutates tapes, and keeps those that take the library somewhere new.
 * The same arguments give the same run, which is how a failure is repeated. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "fuzz.h"

enum {
    TAPE_BYTES = 256,
    MOST_TAPES = 4096,
    EDGES = 1 << 14
};

static const struct {
    const char *name;
    fuzz_target *run;
} targets[] = {
#ifdef FUZZ_UPDATES /* which need a larger bench, and so a program of their own */
    {"staging", fuzz_staging},
    {"updater", fuzz_updater},
#else
    {"package", fuzz_package},
    {"transfer", fuzz_transfer},
    {"record", fuzz_record},
    {"frames", fuzz_frames},
    {"link", fuzz_link},
    {"hss", fuzz_hss},
    {"xmss", fuzz_xmss},
    {"slhdsa", fuzz_slhdsa},
    {"certificate", fuzz_certificate},
    {"attest", fuzz_attest},
    {"erase", fuzz_erase},
    {"install", fuzz_install},
    {"enrolment", fuzz_enrolment},
    {"journal", fuzz_journal},
    {"vault", fuzz_vault},
    {"checkpoint", fuzz_checkpoint},
    {"visit_puf", fuzz_visit_puf},
    {"visit_latch", fuzz_visit_latch},
    {"call", fuzz_call},
    {"handover", fuzz_handover},
#endif
};

static uint8_t corpus[MOST_TAPES][TAPE_BYTES];
static uint8_t hits[EDGES]; /* in this run */
static uint8_t seen[EDGES]; /* bit n: some run took the edge about 2^n times */
static uintptr_t last_block;

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the compiler's name
__attribute__((no_sanitize("address", "undefined"))) void __sanitizer_cov_trace_pc(void)
{
    const uintptr_t block = (uintptr_t)__builtin_return_address(0) - (uintptr_t)tape_byte;
    uint8_t *count = &hits[(block ^ last_block) % EDGES];
    *count = (uint8_t)(*count + (*count < UINT8_MAX));
    last_block = block * 31 >> 1;
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

__attribute__((no_sanitize("address", "undefined"))) static int went_somewhere_new(void)
{
    int is_new = 0;
    for (size_t edge = 0; edge < EDGES; edge++) {
        if (hits[edge]) {
            const uint8_t bucket = (uint8_t)(1U << (31 - __builtin_clz(hits[edge])));
            is_new |= !(seen[edge] & bucket);
            seen[edge] |= bucket;
            hits[edge] = 0;
        }
    }
    last_block = 0;
    return is_new;
}

static size_t below(size_t limit)
{
    return seeded_word() % limit;
}

static void mutate(uint8_t bytes[TAPE_BYTES], const uint8_t other[TAPE_BYTES])
{
    for (size_t edits = 1 + below(3); edits; edits--) {
        const size_t at = below((size_t)TAPE_BYTES >> below(6)), room = TAPE_BYTES - at;
        switch (below(4)) {
        case 0:
            seeded_bytes(bytes + at, 1);
            break;
        case 1:
            seeded_bytes(bytes + at, 1 + below(room < 8 ? room : 8));
            break;
        case 2:
            seeded_bytes(bytes + at, 1 + below(room));
            break;
        default:
            memcpy(bytes + at, other + at, room);
        }
    }
}

static int explore(const char *name, fuzz_target *target, unsigned long runs)
{
    size_t kept = 0, edges = 0;
    unsigned long accepted = 0;
    for (unsigned long run = 0; run < runs; run++) {
        uint8_t bytes[TAPE_BYTES] = {0};
        if (kept) {
            memcpy(bytes, corpus[below(kept)], sizeof bytes);
            mutate(bytes, corpus[below(kept)]);
        }
        tape from = {bytes, sizeof bytes};
        accepted += (unsigned long)target(&from);
        if (went_somewhere_new() && kept < MOST_TAPES) {
            memcpy(corpus[kept++], bytes, sizeof bytes);
        }
    }
    for (size_t edge = 0; edge < EDGES; edge++) {
        edges += seen[edge] != 0;
    }
    printf("%s: %lu runs, %lu accepted, %zu edges, %zu tapes kept\n", name, runs, accepted, edges,
           kept);
    return accepted > 1 && accepted < runs && kept > 1 ? EXIT_SUCCESS : EXIT_FAILURE;
}

int main(int count, char **arguments)
{
    for (unsigned long skip = count > 3 ? strtoul(arguments[3], NULL, 10) : 0; skip; skip--) {
        (void)seeded_word();
    }
    for (size_t i = 0; count > 2 && i < sizeof targets / sizeof *targets; i++) {
        if (strcmp(arguments[1], targets[i].name) == 0) {
            return explore(targets[i].name, targets[i].run, strtoul(arguments[2], NULL, 10));
        }
    }
    (void)fputs("usage: fuzz TARGET RUNS [SEED], where TARGET is one of:", stderr);
    for (size_t i = 0; i < sizeof targets / sizeof *targets; i++) {
        (void)fprintf(stderr, " %s", targets[i].name);
    }
    (void)fputs("\n", stderr);
    return EXIT_FAILURE;
}
