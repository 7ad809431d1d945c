/* A board for tests: a line, and flash that aborts on any breach of the rules in port.h and that a
 * power cut tears. */
#ifndef RASURA_TESTS_BENCH_H
#define RASURA_TESTS_BENCH_H

#include "rasura/port.h"

#ifndef BENCH_PAGE_BYTES
#define BENCH_PAGE_BYTES 512
#endif
#ifndef BENCH_PAGES
#define BENCH_PAGES 16
#endif

enum {
    BENCH_FLASH_BYTES = BENCH_PAGES * BENCH_PAGE_BYTES,
    BENCH_LINE_BYTES = 2048
};

typedef struct bench_shape {
    size_t write_bytes;
    int has_ecc;  /* a torn unit may fail to read */
    int is_mixed; /* pages 2-3, 8-9 and 12-13 are one sector each; 6, 14 and 15 are two each */
} bench_shape;

/* The flash of each board that is opened from now on. At first, plain words and equal pages. */
extern bench_shape bench_next_shape;

/* Assigning one to another saves or restores the whole board. */
typedef struct bench {
    uint32_t flash[BENCH_FLASH_BYTES / RASURA_WORD_BYTES];
    uint8_t spent[BENCH_FLASH_BYTES / RASURA_WORD_BYTES]; /* not writable until erased */
    uint8_t damaged[BENCH_FLASH_BYTES / RASURA_WORD_BYTES];
    bench_shape shape;
    rasura_sectors sectors[6];
    unsigned long operations; /* sector erases and unit writes so far */
    unsigned long failed_reads;
    unsigned long cut_at;
    int powered; /* without power, flash operations fail and change nothing */
    int random_fails;
    uint8_t sent[BENCH_LINE_BYTES];
    size_t sent_length;
} bench;

/* Sets up a powered board with erased flash, and returns its port. */
rasura_port bench_open(bench *board);

rasura_region bench_pages(bench *board, size_t first, size_t count);

/* Returns 1 if these bytes lie anywhere in flash. */
int bench_holds(const bench *board, const void *bytes, size_t length);

/* Escapes a frame for the line, and adds no END. Returns its new length, at most twice the old. */
size_t bench_stuff(uint8_t *line, const uint8_t *plain, size_t length);

/* Cuts power during a coming flash operation, 0 being the next. */
void bench_cut_power(bench *board, unsigned long operation);

/* Restores power and cancels any cut. Returns 1 if power had been lost. */
int bench_power_up(bench *board);

#endif
