/* Saves a program's state to flash that an attacker can read, change and roll back while the
 * power is off. docs/data.md shows its use, and docs/formats.md has the format. */
#ifndef RASURA_CHECKPOINT_H
#define RASURA_CHECKPOINT_H

#include "rasura/vault.h"

#ifdef __cplusplus
extern "C" {
#endif

enum {
    RASURA_CHECKPOINT_BLOCK_BYTES = 128, /* the unit in which changes are saved */
    RASURA_CHECKPOINT_MAX_BLOCKS = 512
};

/* How a checkpoint is sealed. A program links only the one that it names. */
typedef struct rasura_protection rasura_protection;

extern const rasura_protection rasura_protection_ascon;
extern const rasura_protection rasura_protection_aes128_gcm;
extern const rasura_protection rasura_protection_aes256_gcm;
/* The same formats, on the port's AES engine. */
extern const rasura_protection rasura_protection_aes128_gcm_engine;
extern const rasura_protection rasura_protection_aes256_gcm_engine;
/* On the port's AES-128 engine. With one, this is the quickest. */
extern const rasura_protection rasura_protection_aes128_ccm_engine;
/* No encryption, and only a checksum. For a TrustZone secure world that saves into memory which no
 * other software can reach. It does nothing against someone who holds the device. */
extern const rasura_protection rasura_protection_secure_memory;

typedef struct rasura_saved_region {
    void *start;
    size_t length;
    uint8_t is_public; /* authenticated, but stored readable */
} rasura_saved_region;

typedef enum rasura_checkpoint_option {
    /* Needed with a vault that is not trusted storage: an attacker can then resume any old save. */
    RASURA_CHECKPOINT_ACCEPT_ROLLBACK = 1,
    /* Save everything each time, so that flash does not show which blocks changed. */
    RASURA_CHECKPOINT_ALWAYS_WHOLE = 2
} rasura_checkpoint_option;

typedef struct rasura_checkpoint_config {
    const rasura_port *port; /* needs read, erase and program, and random without trust */
    const rasura_protection *protection;
    /* What is saved. It must not include the rasura_checkpoint, or any other counter of nonces. */
    const rasura_saved_region *regions;
    size_t region_count;
    /* Equal slots, each of whole sectors. Room beyond one whole save takes changes. */
    rasura_region storage;
    rasura_vault *vault;
    const void *vault_context;
    unsigned options;
    /* How many slots take turns, and so share the wear. Less than two counts as two. */
    uint8_t slot_count;
    /* Your own number for what the regions hold, so that a later release can carry a save over.
     * With 0, a save is tied to the regions' addresses instead. */
    uint32_t version;
} rasura_checkpoint_config;

/* Private. It holds the key: wipe it when you are done. */
typedef struct rasura_checkpoint {
    const rasura_checkpoint_config *config;
    rasura_vault_state vault;
    uint8_t nonce[12];
    uint8_t has_nonce;
    uint8_t is_open;
    size_t blocks;
    uint32_t layout;
} rasura_checkpoint;

/* What a restore found. Causes come from unauthenticated hints; only the tags decide. */
typedef enum rasura_start {
    RASURA_START_NOTHING_SAVED = 0,
    RASURA_START_RESUMED = 1,
    RASURA_START_REINSTALLED = 2, /* the save was made before the last install */
    RASURA_START_ERASED = 3,
    RASURA_START_FOREIGN = 4,      /* another device or install wrote it */
    RASURA_START_OTHER_LAYOUT = 5, /* other regions, protection or format */
    RASURA_START_SWAPPED = 6,      /* it belongs in another slot */
    RASURA_START_SPLICED = 7,      /* its parts come from different saves */
    RASURA_START_ROLLED_BACK = 8,  /* it is not the newest */
    RASURA_START_ALTERED = 9,
    RASURA_START_RACED = 10 /* it changed while being read, and the regions are now zeroed */
} rasura_start;

/* Checks `config`, which must outlive the checkpoint, and fetches the key. Returns SPACE if a slot
 * is too small, and STATE for an untrusted vault without RASURA_CHECKPOINT_ACCEPT_ROLLBACK. */
RASURA_MUST_CHECK rasura_status rasura_checkpoint_open(rasura_checkpoint *checkpoint,
                                                       const rasura_checkpoint_config *config);

/* Loads the newest save, once all its tags have been checked. Otherwise, RACED aside, it leaves
 * the regions as they are, for a cold start. */
RASURA_MUST_CHECK rasura_start rasura_checkpoint_restore(const rasura_checkpoint *checkpoint);

/* After REINSTALLED: loads the save from before the install into `regions`, if it has this version
 * and regions of these lengths; else it returns OTHER_LAYOUT, and you may try another. Storage,
 * slots and protection must be as they were. Convert what you get, and save: only that ends the
 * offer. No save outlives a restore, and the first ROM carries none. What an install counts during
 * a trial is lost in a revert, and an old image that comes back later resumes its own last save. */
RASURA_MUST_CHECK rasura_start rasura_checkpoint_carry(const rasura_checkpoint *checkpoint,
                                                       uint32_t version,
                                                       const rasura_saved_region *regions,
                                                       size_t region_count);

/* Returns a few words for a log. */
const char *rasura_start_text(rasura_start start);

/* Does the slow part of the next save now, while there is energy: erases the idle slot and opens
 * an epoch. Optional. */
RASURA_MUST_CHECK rasura_status rasura_checkpoint_prepare(rasura_checkpoint *checkpoint);

/* Returns 1 if no save would have to erase first. */
int rasura_checkpoint_is_prepared(const rasura_checkpoint *checkpoint);

/* Saves the regions, which must not change meanwhile. If power fails or this does, the last save
 * still stands. During a trial one slot is the old install's, so with only two this returns BUSY
 * once the other is full. */
RASURA_MUST_CHECK rasura_status rasura_checkpoint_save(rasura_checkpoint *checkpoint);

/* Makes the next start a cold one. */
RASURA_MUST_CHECK rasura_status rasura_checkpoint_forget(rasura_checkpoint *checkpoint);

/* What a board spends with the chosen protection, in nanojoules. Measure them, and round up. */
typedef struct rasura_energy_costs {
    uint32_t seal_block; /* to seal or check RASURA_CHECKPOINT_BLOCK_BYTES */
    uint32_t write_word; /* or a write unit, if that is more */
    uint32_t erase_page; /* the largest sector of the storage */
    uint32_t vault_call; /* with its flash writes */
} rasura_energy_costs;

typedef struct rasura_supply {
    uint32_t microfarads;
    uint16_t millivolts;           /* now */
    uint16_t brown_out_millivolts; /* below this, the chip or its flash stops */
} rasura_supply;

/* Finds the voltage at which the next save must begin to be sure of ending. Returns SPACE if the
 * supply is there already: no work fits before a save, and running on would only loop.
 * After `rasura_checkpoint_prepare`, on a 32-bit chip, the save counts before the journal erases
 * anything. Otherwise such an erasure can cost that save, and the last one stands. */
RASURA_MUST_CHECK rasura_status rasura_checkpoint_last_moment(uint16_t *millivolts,
                                                              const rasura_checkpoint *checkpoint,
                                                              const rasura_energy_costs *costs,
                                                              const rasura_supply *supply);

#ifdef __cplusplus
}
#endif

#endif
