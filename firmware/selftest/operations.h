/* What `rasura board selftest` asks of the self-test image, and of the probe application that the
 * image starts. No ROM or agent knows these. rasura/verifier/selftest/bench.py says what each
 * takes.
 */
#ifndef RASURA_SELFTEST_OPERATIONS_H
#define RASURA_SELFTEST_OPERATIONS_H

#include <stdint.h>

enum {
    HELLO = 0x60,
    ECHO,
    WAIT,
    ERASE,
    PROGRAM,
    READ,
    CHECKSUM,
    JOURNAL,
    RANDOM,
    HASH,
    ENCRYPT,
    TARGETS,
    LEAVE
};

enum {
    PROBE_READY = 0x70,
    PROBE_READ,
    PROBE_WRITE,
    PROBE_PROGRAM,
    PROBE_ERASE,
    PROBE_JUMP,
    PROBE_DMA_READ,
    PROBE_DMA_WRITE,
    PROBE_UNLOCK,
    PROBE_ERASE_SETTINGS,
    PROBE_ERASE_ALL,
    PROBE_RESET,
    PROBE_RAM_POWER
};

/* A call to the self-test's secure world. It makes sure that the word at `address` is not zero,
 * pauses, and then looks again: so even a transfer that is dropped in silence can be judged. */
typedef struct watched_word {
    uint32_t no_tag, address, before, after;
} watched_word;

#endif
