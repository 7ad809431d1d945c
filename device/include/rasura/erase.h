/* Proof of erasure: all writable memory is filled, with the verifier's random bytes or with the
 * labels of a graph. The verifier may then time some lookups, and asks for a final answer.
 * These are the steps that all protocols share; rasura/provers.h has their arithmetic. */
#ifndef RASURA_ERASE_H
#define RASURA_ERASE_H

#include "rasura/command.h"
#include "rasura/provers.h"

#ifdef __cplusplus
extern "C" {
#endif

enum {
    RASURA_ERASE_FLASH = 1,
    RASURA_ERASE_RAM = 2,
    RASURA_HASH_STACK_BYTES = 512
};

/* ERASE. The order's MAC or signature follows. The reply is empty; the proof follows FINISH. */
typedef struct rasura_erase_request {
    rasura_command command;
    uint8_t device_nonce[RASURA_NONCE_BYTES];
    uint8_t protocol;
    uint8_t hash;
    uint8_t memories;   /* RASURA_ERASE_FLASH, RASURA_ERASE_RAM or both */
    uint8_t block_log2; /* of the cells in a block of a PoSE graph */
    uint8_t nonce[32];
} rasura_erase_request;

typedef struct rasura_erase_proof {
    rasura_tag tag;
    uint8_t answer[RASURA_DIGEST_BYTES];
    uint8_t device_nonce[RASURA_NONCE_BYTES]; /* for the install that may follow */
    uint8_t mac[RASURA_DIGEST_BYTES];         /* zeros if the device shares no key */
} rasura_erase_proof;

/* All memory to fill, in the order of filling: flash first, since its fill passes through the
 * first RAM region. Lengths are multiples of RASURA_CELL_BYTES. The caller's stack is elsewhere,
 * but protocols that take a hash spare the last RASURA_HASH_STACK_BYTES, for it to grow into. */
typedef struct rasura_area {
    const rasura_region *regions;
    uint8_t flash_count;
    uint8_t ram_count;
} rasura_area;

typedef struct rasura_erase_protocol rasura_erase_protocol;

extern const rasura_erase_protocol rasura_erase_pt;
extern const rasura_erase_protocol rasura_erase_kl;
extern const rasura_erase_protocol rasura_erase_dfkp; /* RAM only */
extern const rasura_erase_protocol rasura_erase_kk;   /* RAM only */
extern const rasura_erase_protocol rasura_erase_pose_random;
extern const rasura_erase_protocol rasura_erase_pose_graph;
extern const rasura_erase_protocol rasura_erase_pose_light;

/* What a verifier may ask for, and so what is linked. Each list ends with NULL. */
typedef struct rasura_repertoire {
    const rasura_erase_protocol *const *protocols;
    const rasura_hash *const *hashes;
} rasura_repertoire;

/* The code n has bit n % 8. A hash counts only if the port has the engine that it needs. */
uint8_t rasura_repertoire_protocols(const rasura_repertoire *repertoire);
uint8_t rasura_repertoire_hashes(const rasura_repertoire *repertoire, const rasura_port *port);

typedef struct rasura_erasure {
    rasura_erase_request request;
    rasura_authority *authority;
    const rasura_erase_protocol *protocol;
    const rasura_hash *hash;
    rasura_cells cells; /* what was asked for: `flash_cells` of flash, then any RAM */
    uint32_t flash_cells;
    rasura_cells ram; /* all RAM, asked for or not */
    uint32_t filled;
    rasura_writer writer;
#if defined(RASURA_BOUND) && !RASURA_WITH_KL /* a default ROM has no stack to spare */
    uint8_t closing[RASURA_CELL_BYTES];
#else
    uint8_t closing[2 * RASURA_CELL_BYTES];
#endif
} rasura_erasure;

/* Checks the start command in `message`. Changes no memory but `erasure`. */
RASURA_MUST_CHECK rasura_status rasura_erase_accept(rasura_erasure *erasure,
                                                    rasura_authority *authority,
                                                    const rasura_area *area,
                                                    const rasura_repertoire *repertoire,
                                                    const rasura_message *message);

/* Erases the flash that is to be filled and, if the protocol has a graph, labels it. */
RASURA_MUST_CHECK rasura_status rasura_erase_begin(rasura_erasure *erasure);

/* Where the next bytes from the verifier land: fill or, once that is whole, the closing body. */
rasura_region rasura_erase_landing(rasura_erasure *erasure);

/* Keeps `length` landed bytes if `offset` is the next to fill, and ignores them if not. */
RASURA_MUST_CHECK rasura_status rasura_erase_fill(rasura_erasure *erasure, uint32_t offset,
                                                  size_t length);

/* Returns a cell of the area, or NULL if there is no such cell or it is not filled yet. */
const uint8_t *rasura_erase_cell(const rasura_erasure *erasure, uint32_t index);

/* Writes the proof to `message`, once a closing body of `length` bytes has landed: PoSE_random's
 * key, KL's seed and masked secret, or nothing. Until the answer is known, the stack must stay out
 * of the area. */
RASURA_MUST_CHECK rasura_status rasura_erase_finish(rasura_erasure *erasure, size_t length,
                                                    rasura_message *message);

#ifdef __cplusplus
}
#endif

#endif
