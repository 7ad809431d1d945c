/* A signature is a row of 16-byte items, in parts: the randomiser; 14 trees of FORS, each a leaf
 * and its path; and 7 layers of XMSS, each 35 chains and a path. Every item is used as it arrives.
 *
 * `block` is the second block of the hashes F and H (FIPS 205, section 11.2.1): a compressed
 * address, and then the node that is being carried up. */
#include "rasura/slhdsa.h"

#include "base/internal.h"

enum {
    N = 16,
    FORS_TREES = 14,
    FORS_HEIGHT = 12,
    LAYERS = 7,
    LAYER_HEIGHT = 9,
    MESSAGE_CHAINS = 32,
    CHAINS = 35,
    LAST_STEP = 15
};

/* Values of `part`. */
enum {
    FIRST_TREE = 1,
    FIRST_LAYER = FIRST_TREE + FORS_TREES,
    WHOLE = FIRST_LAYER + LAYERS,
    TOO_LONG = WHOLE + 1
};

/* Offsets in `block`. The address's last three words are big-endian. */
enum {
    AT_LAYER = 0,
    AT_TREE = 1,
    AT_TYPE = 9,
    AT_KEY_PAIR = 10,
    AT_HEIGHT = 14, /* or the chain */
    AT_INDEX = 18,  /* or the step */
    AT_NODE = 22,
    AT_BITS = 62
};

enum {
    TYPE_WOTS_HASH,
    TYPE_WOTS_KEY,
    TYPE_TREE,
    TYPE_FORS_TREE,
    TYPE_FORS_ROOTS
};

static const uint8_t zeros[N] = {0};

/* Starts a hash with the public seed, padded to a block. */
static void start_seeded(rasura_sha256 *hash, const rasura_slhdsa *context)
{
    rasura_sha256_init(hash);
    for (size_t at = 0; at < RASURA_SHA256_BLOCK_BYTES; at += N) {
        rasura_sha256_update(hash, at ? zeros : context->key, N);
    }
}

RASURA_NOINLINE static void finish(uint8_t out[N], rasura_sha256 *hash)
{
    uint8_t digest[RASURA_SHA256_BYTES];
    rasura_sha256_final(hash, digest);
    rasura_copy(out, digest, N);
}

/* Replaces the node by the hash of the address and `length` bytes, `times` times over, and steps
 * the address on after each. */
static void hash_node(rasura_slhdsa *context, size_t length, unsigned times)
{
    uint8_t *const block = context->block;
#ifdef RASURA_PSA
    for (; times > 0; times--, block[AT_NODE - 1]++) {
        rasura_sha256 hash;
        start_seeded(&hash, context);
        rasura_sha256_update(&hash, block, AT_NODE + length);
        finish(block + AT_NODE, &hash);
    }
#else
    const size_t bits = 8 * (RASURA_SHA256_BLOCK_BYTES + AT_NODE + length);
    rasura_wipe(block + AT_NODE + length, AT_BITS - AT_NODE - length);
    block[AT_NODE + length] = 0x80;
    block[AT_BITS] = (uint8_t)(bits >> 8);
    block[AT_BITS + 1] = (uint8_t)bits;
    for (; times > 0; times--, block[AT_NODE - 1]++) {
        uint32_t state[8];
        rasura_copy(state, context->seeded, sizeof state);
        rasura_sha256_compress(state, block, 1);
        for (size_t i = 0; i < N / 4; i++) {
            store_be32(block + AT_NODE + 4 * i, state[i]);
        }
    }
#endif
}

static void address(rasura_slhdsa *context, uint8_t type, unsigned height, unsigned index)
{
    context->block[AT_TYPE] = type;
    store_be32(context->block + AT_HEIGHT, height);
    store_be32(context->block + AT_INDEX, index);
}

/* Takes a node's sibling, and leaves their parent. */
static void climb(rasura_slhdsa *context, uint8_t type, unsigned height)
{
    uint8_t *const node = context->block + AT_NODE;
    const unsigned index = (unsigned)context->index >> (height - 1);
    if (index % 2) {
        rasura_copy(node + N, node, N);
    }
    rasura_copy(index % 2 ? node : node + N, context->item, N);
    address(context, type, height, index / 2);
    hash_node(context, (size_t)2 * N, 1);
}

/* Starts the hash that compresses the roots of FORS, or the ends of a layer's chains. */
static void start_sum(rasura_slhdsa *context, uint8_t type)
{
    address(context, type, 0, 0);
    start_seeded(&context->sum, context);
#ifndef RASURA_PSA
    rasura_copy(context->seeded, context->sum.state, sizeof context->seeded);
#endif
    rasura_sha256_update(&context->sum, context->block, AT_NODE);
}

static unsigned digit(const rasura_slhdsa *context, unsigned number)
{
    return (unsigned)context->digits[number / 2] >> (number % 2 ? 0 : 4) & 15;
}

/* Algorithm 20, to line 13. The digest's indices land where the address has them. */
RASURA_NOINLINE static void take_randomiser(rasura_slhdsa *context)
{
    rasura_sha256 *const hash = &context->sum;
    uint8_t *const block = context->block;
    uint8_t *const digest = block + (size_t)2 * N;
    /* The block is all zeros so far. Two of them follow the key: a pure signature, no context. */
    rasura_copy(block, context->item, N);
    rasura_copy(block + N, context->key, RASURA_SLHDSA_KEY_BYTES);
    rasura_sha256_init(hash);
    rasura_sha256_update(hash, block, N + RASURA_SLHDSA_KEY_BYTES + 2);
    rasura_sha256_update(hash, context->message, context->message_length);
    rasura_sha256_final(hash, digest);

    /* MGF1 of R, the public seed and that digest, with a counter of 0. */
    rasura_sha256_init(hash);
    rasura_sha256_update(hash, block, RASURA_SHA256_BLOCK_BYTES);
    rasura_sha256_update(hash, zeros, 4);
    rasura_sha256_final(hash, digest);
    rasura_wipe(block, AT_NODE);

    const uint8_t *const indices = digest + sizeof context->digits;
    rasura_copy(context->digits, digest, sizeof context->digits);
    rasura_copy(block + AT_TREE + 1, indices, 7);
    block[AT_TREE + 1] &= 0x3f;
    block[AT_KEY_PAIR + 2] = indices[7] & 1;
    block[AT_KEY_PAIR + 3] = indices[8];
    start_sum(context, TYPE_FORS_ROOTS);
}

/* Makes the node the message of a layer: its digits, and their checksum. */
static void start_layer(rasura_slhdsa *context)
{
    unsigned checksum = 0;
    rasura_copy(context->digits, context->block + AT_NODE, N);
    for (unsigned chain = 0; chain < MESSAGE_CHAINS; chain++) {
        checksum += LAST_STEP - digit(context, chain);
    }
    context->digits[N] = (uint8_t)(checksum >> 4);
    context->digits[N + 1] = (uint8_t)(checksum << 4);
    context->index = (uint16_t)load_be32(context->block + AT_KEY_PAIR);
    start_sum(context, TYPE_WOTS_KEY);
}

/* The low nine bits of the tree's number become the key pair of the layer above. */
static void rise(uint8_t *block)
{
    block[AT_LAYER]++;
    block[AT_KEY_PAIR + 2] = block[AT_TREE + 6] & 1;
    block[AT_KEY_PAIR + 3] = block[AT_TREE + 7];
    for (size_t at = AT_TREE + 7; at > AT_TREE + 1; at--) {
        block[at] = (uint8_t)(block[at - 1] >> 1 | block[at - 2] << 7);
    }
    block[AT_TREE + 1] = 0;
}

/* Algorithm 17. Returns whether the item ends its tree. */
static int take_fors(rasura_slhdsa *context, unsigned tree, unsigned step)
{
    uint8_t *const node = context->block + AT_NODE;
    if (step == 0) {
        unsigned index = tree;
        for (unsigned number = 3 * tree; number < 3 * tree + 3; number++) {
            index = index << 4 | digit(context, number);
        }
        context->index = (uint16_t)index;
        rasura_copy(node, context->item, N);
        address(context, TYPE_FORS_TREE, 0, index);
        hash_node(context, N, 1);
        return 0;
    }
    climb(context, TYPE_FORS_TREE, step);
    if (step < FORS_HEIGHT) {
        return 0;
    }
    rasura_sha256_update(&context->sum, node, N);
    if (tree == FORS_TREES - 1) {
        finish(node, &context->sum);
        start_layer(context);
    }
    return 1;
}

/* Algorithms 8 and 11. Returns whether the item ends its layer. */
static int take_xmss(rasura_slhdsa *context, unsigned layer, unsigned step)
{
    uint8_t *const node = context->block + AT_NODE;
    if (step < CHAINS) {
        const unsigned from = digit(context, step);
        rasura_copy(node, context->item, N);
        address(context, TYPE_WOTS_HASH, step, from);
        hash_node(context, N, LAST_STEP - from);
        rasura_sha256_update(&context->sum, node, N);
        if (step == CHAINS - 1) {
            finish(node, &context->sum);
            store_be32(context->block + AT_KEY_PAIR, 0);
        }
        return 0;
    }
    const unsigned height = step - CHAINS + 1;
    climb(context, TYPE_TREE, height);
    if (height < LAYER_HEIGHT) {
        return 0;
    }
    if (layer < LAYERS - 1) {
        rise(context->block);
        start_layer(context);
    }
    return 1;
}

static void take_item(rasura_slhdsa *context)
{
    const unsigned part = context->part, step = context->step++;
    int ended = 1;
    if (part >= FIRST_LAYER) {
        ended = take_xmss(context, part - FIRST_LAYER, step);
    } else if (part >= FIRST_TREE) {
        ended = take_fors(context, part - FIRST_TREE, step);
    } else {
        take_randomiser(context);
    }
    if (ended) {
        context->part++;
        context->step = 0;
    }
}

void rasura_slhdsa_init(rasura_slhdsa *context, const uint8_t key[32], const void *message,
                        size_t length)
{
    rasura_wipe(context, sizeof *context);
    context->key = key;
    context->message = message;
    context->message_length = length;
}

RASURA_NOINLINE void rasura_slhdsa_update(rasura_slhdsa *context, const uint8_t *signature,
                                          size_t length)
{
    while (length > 0) {
        if (context->part >= WHOLE) {
            context->part = TOO_LONG;
            return;
        }
        const size_t taken = smaller(length, (size_t)(N - context->held));
        rasura_copy(context->item + context->held, signature, taken);
        signature += taken;
        length -= taken;
        context->held = (uint8_t)((context->held + taken) % N);
        if (context->held == 0) {
            take_item(context);
        }
    }
}

rasura_status rasura_slhdsa_final(rasura_slhdsa *context)
{
    if (context->part != WHOLE) {
#ifdef RASURA_PSA
        RASURA_IGNORE(psa_hash_abort(&context->sum.operation));
#endif
        return RASURA_ERROR_MALFORMED;
    }
    const int valid = rasura_equal(context->block + AT_NODE, context->key + N, N);
    return valid ? RASURA_OK : RASURA_ERROR_SIGNATURE;
}

rasura_status rasura_slhdsa_verify(const uint8_t *key, size_t key_length, const void *message,
                                   size_t length, const uint8_t *signature, size_t signature_length)
{
    rasura_slhdsa context;
    if (key_length != RASURA_SLHDSA_KEY_BYTES) {
        return RASURA_ERROR_MALFORMED;
    }
    rasura_slhdsa_init(&context, key, message, length);
    rasura_slhdsa_update(&context, signature, signature_length);
    return rasura_slhdsa_final(&context);
}
