/* An entry is a header word (kind, format, length, ~length), the record and a CRC-32 of both,
 * padded to whole write units. A page, here, is a sector of any size.
 * A page opens with an entry that holds its serial number. That entry is written last, so a page
 * counts only once it holds every live record; the page with the highest number is the journal.
 *
 * A sheet is an entry of format 2, with blank units in place of record and CRC. They take notes,
 * one after another. A walk steps over a sheet as over any entry, so notes do not slow it down. */
#include "rasura/journal.h"

#include "base/bound.h"
#include "flash/shape.h"

#ifndef RASURA_LATCHED
#define RASURA_LATCHED 0
#endif
#ifndef RASURA_ISOLATED
#define RASURA_ISOLATED 0
#endif

enum {
    /* Such a ROM has these from its enrolment on, and without them the device is lost. */
    VITAL = RASURA_ISOLATED ? 1 << RASURA_RECORD_STATE | 1 << RASURA_RECORD_SALT : 0,
    FORMAT = 1,
    WORD = RASURA_WORD_BYTES,
    OVERHEAD = 2 * WORD,
    KIND_SERIAL = 0,
    KIND_CARRIED = 0xff, /* never stored */
    SHEET = 3 << 8,      /* with a kind, turns the format into 2 */
    SHEET_LENGTH = 128 - OVERHEAD,
    WIDEST_NOTE = 32,
    /* A smaller chip has no stack to spare, and a ROM that cannot be called takes no notes. */
    HAS_NOTES = sizeof(size_t) > 2 && !RASURA_LATCHED
};

/* The CRC-32 of any bytes that end with their own. */
#define CRC_RESIDUE UINT32_C(0x2144df1c)

#ifdef RASURA_SECURE_WORLD
/* With no table and no branch on data. The seed's salt passes through this at every call, and on
 * a chip with TrustZone the caller may share a cache of flash with the ROM. */
static uint32_t check_sum(uint32_t crc, const void *data, size_t length)
{
    crc = ~crc;
    for (const uint8_t *byte = data; length; length--) {
        crc ^= *byte++;
        for (unsigned bit = 0; bit < 8; bit++) {
            uint32_t mask = 0 - (crc & 1);
            __asm__("" : "+r"(mask)); /* or a compiler may bring either back */
            crc = crc >> 1 ^ (mask & 0xedb88320);
        }
    }
    return ~crc;
}
#else
#define check_sum rasura_crc32
#endif

typedef struct page {
    const rasura_port *port;
    uint8_t *start;
    uint32_t serial; /* 0 while the journal is empty */
} page;

/* What a walk through a page found. */
typedef struct search {
    size_t entry; /* offset of the newest whole entry of the kind, or 0 */
    size_t length;
    size_t free; /* offset of the first word never written */
} search;

static size_t size_of(const page *in)
{
    return rasura_flash_sector(PORT_OF(in), in->start);
}

static size_t entry_bytes(const page *in, size_t length)
{
    return in_units(PORT_OF(in), OVERHEAD + length);
}

/* Whether an urgent record would fit at this offset. A build without notes keeps no such room. */
static int has_room(const page *in, size_t free)
{
    return !HAS_NOTES || free <= size_of(in) - entry_bytes(in, RASURA_RECORD_URGENT_BYTES);
}

/* Damage reads as 0, which is neither a header nor a serial number. */
static uint32_t word_at(const page *in, size_t offset)
{
    uint8_t word[WORD];
    RASURA_IGNORE(rasura_flash_read(PORT_OF(in), word, in->start + offset, WORD));
    return load_le32(word);
}

/* Whether the unit that starts with this word is blank. */
RASURA_INLINE int is_blank(const page *in, size_t offset, uint32_t word)
{
    const size_t unit = unit_of(PORT_OF(in));
    return word == UINT32_MAX &&
           (unit == WORD || rasura_flash_is_blank(PORT_OF(in), in->start + offset, unit));
}

static uint32_t header_of(unsigned kind, size_t length)
{
    return (kind ^ (uint32_t)FORMAT << 8) | (uint32_t)length << 16 | ~(uint32_t)length << 24;
}

static int is_whole(const page *in, size_t entry, size_t length)
{
    uint32_t crc = 0;
    for (size_t at = 0; at < OVERHEAD + length; at += WORD) {
        uint8_t word[WORD];
        if (rasura_flash_read(PORT_OF(in), word, in->start + entry + at, WORD) != RASURA_OK) {
            return 0;
        }
        crc = check_sum(crc, word, WORD);
    }
    return crc == CRC_RESIDUE;
}

/* Returns the serial number that a page claims. */
RASURA_STEP uint32_t serial_of(const page *in)
{
    return word_at(in, 0) == header_of(KIND_SERIAL, WORD) ? word_at(in, WORD) : 0;
}

RASURA_STEP void find_newest(page *newest, const rasura_journal *journal)
{
    page next = {PORT_OF(journal), journal->pages.start, 0};
    *newest = next;
    for (; (size_t)(next.start - journal->pages.start) < journal->pages.length;
         next.start += size_of(&next)) {
        next.serial = serial_of(&next);
        if (next.serial > newest->serial && is_whole(&next, 0, WORD)) {
            newest->start = next.start;
            newest->serial = next.serial;
        }
    }
}

/* Walks the headers that lie before `limit`, without checking the entries. */
static search walk(const page *in, unsigned kind, size_t limit)
{
    const size_t end = size_of(in);
    search found = {0, 0, in->serial ? entry_bytes(in, WORD) : end};
    for (uint8_t step = 0; found.free < limit; step++) {
        if (step % 64 == 0) {
            rasura_yield();
        }
        uint32_t header = word_at(in, found.free);
        size_t length = (uint8_t)(header >> 16);
        if (is_blank(in, found.free, header)) {
            break;
        }
        if ((header ^ header_of(0, length)) >> 24 || length % WORD ||
            OVERHEAD + length > end - found.free) {
            found.free += unit_of(PORT_OF(in)); /* a torn header, after which nothing was written */
            continue;
        }
        if (header == header_of(kind, length)) {
            found.entry = found.free;
            found.length = length;
        }
        found.free += entry_bytes(in, length);
    }
    return found;
}

RASURA_SHARED search find(const page *in, unsigned kind)
{
    search found = walk(in, kind, size_of(in));
    while (found.entry && !is_whole(in, found.entry, found.length)) {
        found = walk(in, kind, found.entry);
    }
    return found;
}

/* An entry on its way into a page. The steps of a write share this, and run one after another, not
 * one inside another, which keeps the stack of an 8-bit chip shallow. */
typedef struct draft {
    page to;
    size_t offset;
    const uint8_t *source; /* the record, or with a kind of KIND_CARRIED a whole entry in flash */
    uint8_t kind, length;
} draft;

RASURA_STEP rasura_status put(const draft *entry)
{
    rasura_writer writer;
    uint8_t word[WORD];
    rasura_writer_start(&writer, PORT_OF(&entry->to), entry->to.start + entry->offset);
    if (entry->kind == KIND_CARRIED) {
        for (size_t at = 0; at < (size_t)OVERHEAD + entry->length; at += WORD) {
            /* A read that fails leaves an entry that is not whole. */
            RASURA_IGNORE(rasura_flash_read(PORT_OF(&writer), word, entry->source + at, WORD));
            rasura_writer_put(&writer, word, WORD);
        }
    } else {
        store_le32(word, header_of(entry->kind, entry->length));
        rasura_writer_put(&writer, word, WORD);
        rasura_writer_put(&writer, entry->source, entry->length);
        store_le32(word, check_sum(check_sum(0, word, WORD), entry->source, entry->length));
        rasura_writer_put(&writer, word, WORD);
    }
    return rasura_writer_finish(&writer);
}

RASURA_STEP rasura_status append(draft *entry)
{
    if ((size_t)OVERHEAD + entry->length > size_of(&entry->to) - entry->offset) {
        return RASURA_ERROR_SPACE;
    }
    RASURA_TRY(put(entry));
    if (!is_whole(&entry->to, entry->offset, entry->length)) {
        return RASURA_ERROR_HARDWARE;
    }
    entry->offset += entry_bytes(&entry->to, entry->length);
    return RASURA_OK;
}

static rasura_status append_record(draft *entry, uint8_t kind, const void *record, size_t length)
{
    entry->source = record;
    entry->kind = kind;
    entry->length = (uint8_t)length;
    return append(entry);
}

RASURA_STEP size_t free_offset(const page *in)
{
    return walk(in, KIND_SERIAL, size_of(in)).free;
}

/* Drafts a copy of the live entry of a kind. Returns its offset, or 0 if there is none. */
RASURA_STEP size_t carry(draft *entry, const page *from, unsigned kind)
{
    const search live = find(from, kind);
    entry->source = from->start + live.entry;
    entry->kind = KIND_CARRIED;
    entry->length = (uint8_t)live.length;
    return live.entry;
}

RASURA_SHARED void step_on(page *to, const rasura_region *pages)
{
    uint8_t *const after = to->start + size_of(to);
    to->start = to->serial && after < pages->start + pages->length ? after : pages->start;
}

/* Moves on round the ring, to a page that it erases. */
RASURA_STEP rasura_status turn_page(draft *entry, const rasura_region *pages)
{
    page *const to = &entry->to;
    step_on(to, pages);
    to->serial++;
    entry->offset = entry_bytes(to, WORD);
    return PORT_OF(to)->erase(PORT_OF(to)->context, to->start);
}

/* A note's top bits count the zeros in the others: a Berger code. A torn write or erase leaves ones
 * where zeros belong, which can only lower the one number and raise the other. */
static uint32_t sealed(uint32_t note)
{
    uint32_t word = note & ((UINT32_C(1) << RASURA_NOTE_BITS) - 1);
    for (unsigned bit = 0; bit < RASURA_NOTE_BITS; bit++) {
        word += (~note >> bit & 1) << RASURA_NOTE_BITS;
    }
    return word;
}

/* Where the next note of a kind can go. */
typedef struct opening {
    size_t in_sheet; /* or 0 if it needs a new one, */
    size_t free;     /* which would start here */
} opening;

/* Returns the live note, sealed, or 0. */
static uint32_t find_note(opening *next, const page *in, unsigned kind)
{
    const size_t unit = unit_of(PORT_OF(in));
    search sheet = walk(in, SHEET | kind, size_of(in));
    int is_open = 1;
    next->in_sheet = 0;
    next->free = sheet.free;
    for (; sheet.entry; sheet = walk(in, SHEET | kind, sheet.entry)) {
        for (size_t at = sheet.entry + entry_bytes(in, sheet.length) - unit; at > sheet.entry;
             at -= unit) {
            const uint32_t word = word_at(in, at);
            is_open = is_open && is_blank(in, at, word);
            if (is_open) {
                next->in_sheet = at;
            } else if (word == sealed(word)) {
                return word;
            }
        }
        is_open = 0;
    }
    return 0;
}

static rasura_status put_word(const page *to, size_t offset, uint32_t value)
{
    uint8_t word[WORD];
    store_le32(word, value);
    RASURA_TRY(rasura_flash_write(PORT_OF(to), to->start + offset, word, WORD));
    return word_at(to, offset) == value ? RASURA_OK : RASURA_ERROR_HARDWARE;
}

static rasura_status append_sheet(draft *entry, unsigned kind, size_t length, uint32_t first)
{
    const page *to = &entry->to;
    const size_t offset = entry->offset;
    if (OVERHEAD + length > size_of(to) - offset) {
        return RASURA_ERROR_SPACE;
    }
    entry->offset += entry_bytes(to, length);
    RASURA_TRY(put_word(to, offset, header_of(SHEET | kind, length)));
    return put_word(to, offset + unit_of(PORT_OF(to)), first);
}

/* Copies the live note of a kind, if there is one, to a sheet that it fills. */
static rasura_status carry_note(draft *entry, const page *from, unsigned kind)
{
    opening unused;
    const uint32_t note = find_note(&unused, from, kind);
    if (RASURA_ISOLATED && find_note(&unused, from, kind) != note) {
        return RASURA_ERROR_HARDWARE;
    }
    return note ? append_sheet(entry, kind, 2 * unit_of(PORT_OF(from)) - OVERHEAD, note)
                : RASURA_OK;
}

uint32_t rasura_journal_note(const rasura_journal *journal, rasura_record_kind kind)
{
    page current;
    opening unused;
    find_newest(&current, journal);
    return find_note(&unused, &current, kind) & ((UINT32_C(1) << RASURA_NOTE_BITS) - 1);
}

rasura_status rasura_journal_jot(const rasura_journal *journal, rasura_record_kind kind,
                                 uint32_t note)
{
    if (!HAS_NOTES || unit_of(PORT_OF(journal)) > WIDEST_NOTE || note >> RASURA_NOTE_BITS ||
        kind < 1 || kind > RASURA_RECORD_LAST_KIND) {
        return RASURA_ERROR_UNSUPPORTED;
    }
    const uint32_t word = sealed(note);
    draft entry;
    opening next;
    find_newest(&entry.to, journal);
    (void)find_note(&next, &entry.to, kind);
    /* Even in an open sheet, or notes would put off a turn that a power cut stopped. */
    if (!has_room(&entry.to,
                  next.free + (next.in_sheet ? 0 : entry_bytes(&entry.to, SHEET_LENGTH)))) {
        return RASURA_ERROR_SPACE;
    }
    entry.offset = next.free;
    return next.in_sheet ? put_word(&entry.to, next.in_sheet, word)
                         : append_sheet(&entry, kind, SHEET_LENGTH, word);
}

uint32_t rasura_journal_erases(const rasura_journal *journal)
{
    page current;
    find_newest(&current, journal);
    return current.serial;
}

/* Returns where the live record of a kind lies, or NULL. */
RASURA_SHARED const uint8_t *live_record(size_t *length, const rasura_journal *journal,
                                         unsigned kind)
{
    page current;
    find_newest(&current, journal);
    const search live = find(&current, kind);
    *length = live.length;
    return live.entry ? current.start + live.entry + WORD : NULL;
}

rasura_status rasura_journal_read(void *out, size_t length, const rasura_journal *journal,
                                  rasura_record_kind kind)
{
    size_t found;
    const uint8_t *record = live_record(&found, journal, kind);
    if (!record || found != length) {
        rasura_wipe(out, length);
        return record ? RASURA_ERROR_MALFORMED : RASURA_ERROR_NOT_FOUND;
    }
    return rasura_flash_read(PORT_OF(journal), out, record, length);
}

const uint8_t *rasura_journal_locate(size_t length, const rasura_journal *journal,
                                     rasura_record_kind kind)
{
    size_t found;
    const uint8_t *record = live_record(&found, journal, kind);
    return found == length ? record : NULL;
}

/* Starts the next page with the notes and live records of some kinds, less one that is `replaced`.
 * A misread looks like a torn write, and here it would lose a page or a record for good. So a ROM
 * that keeps a secret looks twice, and unless it sees the same the old page stays the journal. */
RASURA_SHARED rasura_status carry_over(draft *entry, const page *from,
                                       const rasura_journal *journal, unsigned kinds,
                                       unsigned replaced)
{
    if (RASURA_ISOLATED) {
        find_newest(&entry->to, journal);
        if (entry->to.start != from->start || entry->to.serial != from->serial ||
            (!from->serial && replaced != RASURA_RECORD_SALT)) {
            return RASURA_ERROR_HARDWARE;
        }
    }
    RASURA_TRY(turn_page(entry, &journal->pages));
    for (unsigned kind = 1; kind <= RASURA_RECORD_LAST_KIND; kind++) {
        if (!(kinds >> kind & 1)) {
            continue;
        }
        if (kind != replaced) {
            const size_t seen = RASURA_ISOLATED ? find(from, kind).entry : 0;
            const size_t live = carry(entry, from, kind);
            if (RASURA_ISOLATED &&
                (live != seen || (!live && from->serial && (VITAL >> kind & 1)))) {
                return RASURA_ERROR_HARDWARE;
            }
            if (live) {
                RASURA_TRY(append(entry));
            }
        }
        if (HAS_NOTES) {
            RASURA_TRY(carry_note(entry, from, kind));
        }
    }
    return RASURA_OK;
}

/* Makes the new page count. The old one is done with, and lends its room. */
RASURA_SHARED rasura_status open_page(draft *entry, page *old)
{
    store_le32((uint8_t *)&old->serial, entry->to.serial);
    entry->offset = 0;
    return append_record(entry, KIND_SERIAL, &old->serial, WORD);
}

rasura_status rasura_journal_write(const rasura_journal *journal, rasura_record_kind kind,
                                   const void *record, size_t length)
{
    if (length % WORD || length > RASURA_RECORD_MAX_BYTES || kind < 1 ||
        kind > RASURA_RECORD_LAST_KIND ||
        rasura_flash_sectors(PORT_OF(journal), journal->pages) < 2) {
        return RASURA_ERROR_MALFORMED;
    }
    page current;
    draft entry;
    find_newest(&current, journal);
    entry.to = current;
    entry.offset = free_offset(&current);
    if (append_record(&entry, (uint8_t)kind, record, length) == RASURA_OK &&
        has_room(&current, entry.offset)) {
        return RASURA_OK;
    }

    /* The page is full, worn or not there yet. If it took the record, a cut from here on spares
     * that. */
    RASURA_TRY(carry_over(&entry, &current, journal, ~0U, kind));
    RASURA_TRY(append_record(&entry, (uint8_t)kind, record, length));
    return open_page(&entry, &current);
}

rasura_status rasura_journal_keep_only(const rasura_journal *journal, unsigned kinds)
{
    page current;
    draft entry;
    find_newest(&current, journal);
    entry.to = current;
    RASURA_TRY(carry_over(&entry, &current, journal, kinds, KIND_SERIAL));
    RASURA_TRY(open_page(&entry, &current));
    for (const uint8_t *kept = entry.to.start;;) {
        step_on(&entry.to, &journal->pages);
        if (entry.to.start == kept) {
            return RASURA_OK;
        }
        RASURA_TRY(PORT_OF(journal)->erase(PORT_OF(journal)->context, entry.to.start));
    }
}
