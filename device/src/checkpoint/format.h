/* A slot holds a whole save and then saves of changes, each one AEAD message:
 *
 *     header | map of the blocks present | public blocks | secret blocks, encrypted | tag
 *
 * Each is padded to whole write units, if those are wider than PROTECTION_UNIT.
 * Each authenticates the tag before it, so the mark's nonce pins the whole chain. */
#ifndef RASURA_CHECKPOINT_FORMAT_H
#define RASURA_CHECKPOINT_FORMAT_H

#include "base/internal.h"
#include "checkpoint/protection.h"

enum {
    FORMAT = 1,
    BLOCK = RASURA_CHECKPOINT_BLOCK_BYTES,
    MAP_BYTES = RASURA_CHECKPOINT_MAX_BLOCKS / 8
};

/* Apart from the nonce, these are hints that name the cause of a refusal. */
typedef struct save_header {
    uint8_t format;
    uint8_t protection;
    uint8_t slot;
    uint8_t reserved;
    uint8_t layout[4];
    uint8_t owner[4];  /* the start of the install id */
    uint8_t parent[8]; /* the start of the tag before */
    uint8_t nonce[12];
} save_header;

typedef struct save_front {
    save_header header;
    uint8_t map[MAP_BYTES];
} save_front;

/* Steps through the blocks of a map in stored order. Zero it to start. */
typedef struct block_cursor {
    uint8_t *bytes;
    size_t length; /* less than BLOCK at the end of a region */
    size_t number;
    uint8_t is_secret;

    size_t region, offset;
} block_cursor;

static inline size_t padded(size_t length)
{
    return (length + PROTECTION_UNIT - 1) & ~(size_t)(PROTECTION_UNIT - 1);
}

static inline size_t front_bytes(const rasura_checkpoint *checkpoint)
{
    return sizeof(save_header) + padded((checkpoint->blocks + 7) / 8);
}

static inline unsigned slot_count(const rasura_checkpoint *checkpoint)
{
    return checkpoint->config->slot_count > 2 ? checkpoint->config->slot_count : 2;
}

static inline rasura_region slot_of(const rasura_checkpoint *checkpoint, unsigned slot)
{
    rasura_region part = checkpoint->config->storage;
    part.length /= slot_count(checkpoint);
    part.start += slot < slot_count(checkpoint) ? slot * part.length : 0;
    return part;
}

static inline uint8_t slot_after(const rasura_checkpoint *checkpoint, unsigned slot)
{
    return (uint8_t)(slot + 1 < slot_count(checkpoint) ? slot + 1 : 0);
}

/* The slot that the next whole save goes to. It is the present one, if a trial holds the other. */
static inline uint8_t idle_slot(const rasura_checkpoint *checkpoint)
{
    const rasura_vault_mark *mark = &checkpoint->vault.mark;
    const uint8_t next = slot_after(checkpoint, mark->slot);
    return next + 1 == mark->reserved ? slot_after(checkpoint, next) : next;
}

/* format.c */

/* Checks a configuration, and fills in all but the vault's state. */
rasura_status rasura_checkpoint_lay_out(rasura_checkpoint *checkpoint,
                                        const rasura_checkpoint_config *config);

/* Moves to the next block in `map`, where NULL holds all. Returns 0 after the last. */
int rasura_checkpoint_next(block_cursor *cursor, const rasura_checkpoint *checkpoint,
                           const uint8_t *map);

/* The flash that a save of these blocks takes. */
uint32_t rasura_checkpoint_bytes(const rasura_checkpoint *checkpoint, const uint8_t *map);

/* Fills in all of a header but its nonce. */
void rasura_checkpoint_header(save_header *header, const rasura_checkpoint *checkpoint,
                              unsigned slot, const uint8_t parent[PROTECTION_TAG_BYTES]);

/* Starts the message, and authenticates everything that comes before its blocks. */
rasura_status rasura_checkpoint_begin(void *state, const rasura_checkpoint *checkpoint,
                                      const save_front *front,
                                      const uint8_t parent[PROTECTION_TAG_BYTES]);

/* restore.c */

/* Marks the blocks that differ from the newest save, and gives that save's last tag. Both mean
 * something only if this returns RESUMED. */
rasura_start rasura_checkpoint_compare(uint8_t changed[MAP_BYTES],
                                       uint8_t tag[PROTECTION_TAG_BYTES],
                                       const rasura_checkpoint *checkpoint);

#endif
