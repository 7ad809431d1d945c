/* The provers of the seven erasure protocols: the work on memory, with no wire and no keys.
 * Each works in place, and a program links only those that it calls. tests/erasure/explicit.py
 * defines the graphs. PoSE's timed rounds need nothing but `rasura_cells_at`. */
#ifndef RASURA_PROVERS_H
#define RASURA_PROVERS_H

#include "rasura/hash.h"

#ifdef __cplusplus
extern "C" {
#endif

enum {
    RASURA_CELL_BYTES = 32
};

/* Codes on the wire, and the first byte of everything that a protocol hashes. */
enum {
    RASURA_PROTOCOL_PT = 1,
    RASURA_PROTOCOL_KL = 2,
    RASURA_PROTOCOL_DFKP = 3,
    RASURA_PROTOCOL_KK = 4,
    RASURA_PROTOCOL_POSE_RANDOM = 5,
    RASURA_PROTOCOL_POSE_SWEEP = 6, /* what the first ROM holds in place of PoSE_graph */
    RASURA_PROTOCOL_POSE_LIGHT = 7,
    RASURA_PROTOCOL_POSE_GRAPH = 8
};

/* The first `count` cells of the regions, back to back. Their lengths are multiples of a cell. */
typedef struct rasura_cells {
    const rasura_region *regions;
    uint32_t count;
} rasura_cells;

/* `index` must be below the count. */
uint8_t *rasura_cells_at(const rasura_cells *cells, uint32_t index);

/* Returns the unbroken run of bytes that starts `offset` bytes in. Past the end, it is empty. */
rasura_region rasura_cells_run(const rasura_cells *cells, uint32_t offset);

/* HMAC-SHA-256 of the cells. `answer` may be `key`. */
void rasura_prove_keyed(uint8_t answer[32], const uint8_t key[32], const rasura_cells *cells);

/* PT: the keyed pass under the last cell, over all the others. */
void rasura_prove_pt(uint8_t answer[32], const rasura_cells *cells);

/* What the protocols that take a hash work with. Set it up with `rasura_prover_init`. */
typedef struct rasura_prover {
    rasura_cells cells;
    const rasura_hash *hash;
    const rasura_port *port;
    uint32_t next_id;
    rasura_hash_input input; /* the protocol's code, the nonce, a node's id and its parents */
} rasura_prover;

/* Only a hash on an engine needs `port`. KL's seed takes the place of the nonce. */
void rasura_prover_init(rasura_prover *prover, uint8_t protocol, const uint8_t nonce[32],
                        const rasura_cells *cells, const rasura_hash *hash,
                        const rasura_port *port);

/* KL: XORs every cell, rotated as the seed says, into `secret`. This masks it, or unmasks it.
 * Cell j turns right, as a big-endian number, by byte j % 32 of H(2, seed, LE32(j / 32)). */
void rasura_prove_kl(uint8_t secret[32], rasura_prover *prover);

/* The graphs take from 2 to 65536 cells, in RAM. */

/* DFKP: a pyramid. The answer is the first cell. */
void rasura_label_dfkp(rasura_prover *prover);

/* KK: a Paul-Tarjan-Celoni graph. `rasura_prove_kk` then gives the answer. */
void rasura_label_kk(rasura_prover *prover);

/* Gives H(4, nonce, FF FF FF FF, all cells). Fails if that is more than the hash can take. */
RASURA_MUST_CHECK rasura_status rasura_prove_kk(uint8_t answer[32], const uint8_t nonce[32],
                                                const rasura_cells *cells, const rasura_hash *hash,
                                                const rasura_port *port);

/* The graph of the prover's PoSE protocol on the first `count` cells, in blocks of `block`: a power
 * of two, from 2. It writes a whole block even if `count` is less. A further call goes on with new
 * node ids. The answer, after the timed rounds, is the first cell. */
void rasura_label_pose(rasura_prover *prover, size_t count, size_t block);

#ifdef __cplusplus
}
#endif

#endif
