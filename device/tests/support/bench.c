#include "bench.h"

#include <limits.h>
#include <string.h>

#include "check.h"

enum {
    WORD = RASURA_WORD_BYTES
};

bench_shape bench_next_shape;

static size_t offset_of(const bench *board, const uint8_t *address, size_t length)
{
    size_t offset = (uintptr_t)address - (uintptr_t)board->flash;
    CHECK(offset <= BENCH_FLASH_BYTES && length <= BENCH_FLASH_BYTES - offset);
    return offset;
}

/* Returns which bits of a word the operation reaches. A cut comes early, late or in between. */
static uint32_t reached_bits(const bench *board, uint32_t when)
{
    if (board->powered) {
        return UINT32_MAX;
    }
    uint32_t one_bit = UINT32_C(1) << (seeded_word() >> 27);
    const uint32_t choices[] = {0, one_bit, seeded_word(), ~one_bit, UINT32_MAX};
    return choices[when % 5];
}

static int begin_operation(bench *board)
{
    if (!board->powered) {
        return 0;
    }
    board->powered = board->operations++ != board->cut_at;
    return 1;
}

static void read(void *context, uint8_t *out, const uint8_t *flash, size_t length)
{
    (void)offset_of(context, flash, length);
    memcpy(out, flash, length);
}

static rasura_status try_read(void *context, uint8_t *out, const uint8_t *flash, size_t length)
{
    bench *board = context;
    const size_t offset = offset_of(board, flash, length);
    memcpy(out, flash, length); /* plausible bytes, for a caller that ignores the failure */
    if (length && memchr(board->damaged + offset / WORD, 1, (offset % WORD + length + 3) / WORD)) {
        board->failed_reads++;
        return RASURA_ERROR_HARDWARE;
    }
    return RASURA_OK;
}

static size_t unit_of(const bench *board)
{
    return board->shape.write_bytes > WORD ? board->shape.write_bytes : WORD;
}

static rasura_status erase(void *context, uint8_t *page)
{
    bench *board = context;
    size_t length = BENCH_PAGE_BYTES;
    for (const rasura_sectors *run = board->sectors; run->bytes; run++) {
        if (page >= run->region.start && page < run->region.start + run->region.length) {
            length = run->bytes;
        }
    }
    const size_t offset = offset_of(board, page, length);
    CHECK(offset % length == 0);
    if (begin_operation(board)) {
        uint32_t when = seeded_word();
        const int damages = board->shape.has_ecc && !board->powered;
        for (size_t i = offset / WORD; i < (offset + length) / WORD; i++) {
            board->flash[i] |= reached_bits(board, when);
            board->spent[i] = !board->powered;
            board->damaged[i] = damages && (board->damaged[i] || (when % 5 && seeded_word() % 2));
        }
    }
    return board->powered ? RASURA_OK : RASURA_ERROR_HARDWARE;
}

static void program_unit(bench *board, size_t first, const uint8_t *data)
{
    const size_t words = unit_of(board) / WORD;
    const int damaged = board->shape.has_ecc && !board->powered && seeded_word() % 2;
    int spent = board->powered || damaged;
    for (size_t i = 0; i < words; i++) {
        uint32_t word;
        memcpy(&word, data + i * WORD, WORD);
        CHECK(!board->spent[first + i]);
        board->flash[first + i] = word | ~reached_bits(board, seeded_word());
        spent |= board->flash[first + i] != UINT32_MAX;
    }
    memset(board->spent + first, spent, words);
    memset(board->damaged + first, damaged, words);
}

static rasura_status program(void *context, uint8_t *flash, const uint8_t *data, size_t length)
{
    bench *board = context;
    const size_t offset = offset_of(board, flash, length), unit = unit_of(board);
    CHECK(offset % unit == 0 && length % unit == 0);
    for (size_t at = 0; at < length && begin_operation(board); at += unit) {
        program_unit(board, (offset + at) / WORD, data + at);
    }
    return board->powered ? RASURA_OK : RASURA_ERROR_HARDWARE;
}

static void send(void *context, uint8_t byte)
{
    bench *board = context;
    CHECK(board->sent_length < sizeof board->sent);
    board->sent[board->sent_length++] = byte;
}

static rasura_status draw(void *context, uint8_t *out, size_t length)
{
    const bench *board = context;
    if (board->random_fails) {
        return RASURA_ERROR_HARDWARE;
    }
    seeded_bytes(out, length);
    return RASURA_OK;
}

rasura_port bench_open(bench *board)
{
    memset(board, 0, sizeof *board);
    memset(board->flash, RASURA_ERASED, sizeof board->flash);
    (void)bench_power_up(board);
    board->shape = bench_next_shape;
    if (board->shape.is_mixed) {
        const rasura_sectors runs[] = {{bench_pages(board, 2, 2), 2 * BENCH_PAGE_BYTES},
                                       {bench_pages(board, 6, 1), BENCH_PAGE_BYTES / 2},
                                       {bench_pages(board, 8, 2), 2 * BENCH_PAGE_BYTES},
                                       {bench_pages(board, 12, 2), 2 * BENCH_PAGE_BYTES},
                                       {bench_pages(board, 14, 2), BENCH_PAGE_BYTES / 2}};
        memcpy(board->sectors, runs, sizeof runs);
    }
    return (rasura_port){.context = board,
                         .send = send,
                         .read = board->shape.has_ecc ? NULL : read,
                         .erase = erase,
                         .program = program,
                         .random = draw,
                         .page_bytes = BENCH_PAGE_BYTES,
                         .write_bytes = board->shape.write_bytes,
                         .sectors = board->shape.is_mixed ? board->sectors : NULL,
                         .try_read = board->shape.has_ecc ? try_read : NULL};
}

rasura_region bench_pages(bench *board, size_t first, size_t count)
{
    CHECK((first + count) * BENCH_PAGE_BYTES <= BENCH_FLASH_BYTES);
    return (rasura_region){(uint8_t *)board->flash + first * BENCH_PAGE_BYTES,
                           count * BENCH_PAGE_BYTES};
}

int bench_holds(const bench *board, const void *bytes, size_t length)
{
    for (size_t at = 0; at + length <= BENCH_FLASH_BYTES; at++) {
        if (memcmp((const uint8_t *)board->flash + at, bytes, length) == 0) {
            return 1;
        }
    }
    return 0;
}

size_t bench_stuff(uint8_t *line, const uint8_t *plain, size_t length)
{
    size_t at = 0;
    for (size_t i = 0; i < length; i++) {
        if (plain[i] == 0xc0 || plain[i] == 0xdb) {
            line[at++] = 0xdb;
            line[at++] = plain[i] == 0xc0 ? 0xdc : 0xdd;
        } else {
            line[at++] = plain[i];
        }
    }
    return at;
}

void bench_cut_power(bench *board, unsigned long operation)
{
    board->cut_at = board->operations + operation;
}

int bench_power_up(bench *board)
{
    int was_lost = !board->powered;
    board->powered = 1;
    board->cut_at = ULONG_MAX;
    return was_lost;
}
