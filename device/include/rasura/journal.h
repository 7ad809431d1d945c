/* The one power-safe record store: small records in a ring of two or more flash sectors.
 * After a power cut at any moment, a read gives either the old record or the new one. */
#ifndef RASURA_JOURNAL_H
#define RASURA_JOURNAL_H

#include "rasura/flash.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Stored in flash, so values never change. The newest record of each kind is the live one. */
typedef enum rasura_record_kind {
    RASURA_RECORD_GENERATION = 1,
    RASURA_RECORD_INSTALL = 2,
    RASURA_RECORD_LINK_EPOCH = 3,
    RASURA_RECORD_CHECKPOINT_KEY = 4,
    RASURA_RECORD_CHECKPOINT_LOG = 5,
    RASURA_RECORD_STATE = 6,
    RASURA_RECORD_SALT = 7,
    RASURA_RECORD_OWN = 8,
    RASURA_RECORD_IDENTITY = 9, /* of an owner after the first */
    RASURA_RECORD_UPDATE = 10,
    RASURA_RECORD_ALLOWANCE = 12,
    RASURA_RECORD_CHECKPOINT_BEFORE = 13,
    RASURA_RECORD_LAST_KIND = 15 /* kinds up to this survive, even if this build knows none */
} rasura_record_kind;

enum {
    RASURA_RECORD_MAX_BYTES = 252,
    RASURA_RECORD_URGENT_BYTES = 28,
    RASURA_NOTE_BITS = 27
};

typedef struct rasura_journal {
    const rasura_port *port;
    rasura_region pages;
} rasura_journal;

/* Reads the live record of a kind. Unless it is there and has this length, `out` is zeroed. */
RASURA_MUST_CHECK rasura_status rasura_journal_read(void *out, size_t length,
                                                    const rasura_journal *journal,
                                                    rasura_record_kind kind);

/* Returns where that record lies in flash, or NULL. It stays there until the second write from now.
 */
const uint8_t *rasura_journal_locate(size_t length, const rasura_journal *journal,
                                     rasura_record_kind kind);

/* Replaces the live record of a kind. `length` is a multiple of RASURA_WORD_BYTES, and all live
 * records together, each padded to whole write units, must fit in the smallest sector.
 * On a 32-bit chip each write or note leaves room for a record of RASURA_RECORD_URGENT_BYTES, so
 * that a write on the last of the energy is stored before anything has to be erased. Give a sector
 * room for two such beside the live records, or each write will erase one. After an error, either
 * record may be the live one. */
RASURA_MUST_CHECK rasura_status rasura_journal_write(const rasura_journal *journal,
                                                     rasura_record_kind kind, const void *record,
                                                     size_t length);

/* Drops, all at once, each kind whose bit is not set in `kinds`. Then it erases every sector but
 * the new one, so that nothing is left of them, or of any record that was replaced. */
RASURA_MUST_CHECK rasura_status rasura_journal_keep_only(const rasura_journal *journal,
                                                         unsigned kinds);

/* Beside its record, each kind can have a note: a small number that takes one write unit to
 * replace, where a record takes at least three words. This returns the live one, or 0. */
uint32_t rasura_journal_note(const rasura_journal *journal, rasura_record_kind kind);

/* Replaces a note, and never erases. It fails if the sector is full, the number too wide, or the
 * flash's unit too wide to gain anything, so be ready to say the same in a record. */
RASURA_MUST_CHECK rasura_status rasura_journal_jot(const rasura_journal *journal,
                                                   rasura_record_kind kind, uint32_t note);

/* Returns how many sectors the journal has erased and filled in its life. */
uint32_t rasura_journal_erases(const rasura_journal *journal);

#ifdef __cplusplus
}
#endif

#endif
