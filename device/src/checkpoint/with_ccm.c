/* AES-128-CCM (NIST SP 800-38C) on the port's engine, under the first half of the key. It needs
 * nothing but the cipher, twice a block, where GCM leaves its hash to the CPU. */
#include "checkpoint/protection.h"

#include "base/internal.h"

enum {
    UNIT = PROTECTION_UNIT,
    NONCE_BYTES = 12,
    LENGTH_BYTES = UNIT - 1 - NONCE_BYTES,
    COUNTER_FLAGS = LENGTH_BYTES - 1,
    /* A save always has associated data. */
    FIRST_FLAGS = 0x40 | (PROTECTION_TAG_BYTES - 2) / 2 << 3 | COUNTER_FLAGS,
    /* From this length, that of the associated data takes six bytes and not two. */
    LONG_ASSOCIATED = 0xff00
};

/* By bytes, the work around the engine would take a Cortex-M0 nearly as long as the engine does.
 * So data is taken in place, as words, where the compiler and the address allow it. */
#ifdef __GNUC__
#define MAY_ALIAS __attribute__((may_alias))
#define ARE_BLOCKS(a, b) (((uintptr_t)(a) | (uintptr_t)(b)) % sizeof(uint32_t) == 0)
#else
#define MAY_ALIAS
#define ARE_BLOCKS(a, b) 0
#endif

typedef union MAY_ALIAS block {
    uint8_t bytes[UNIT];
    uint32_t words[UNIT / 4];
} block;

typedef struct ccm {
    block key, counter, mac, pad;
    void (*engine)(void *context, uint8_t block[16], const uint8_t key[16]);
    void *context;
    size_t absorbed; /* bytes of associated data in `mac` since it was last encrypted */
} ccm;

RASURA_INLINE void add(block *out, const block *a, const block *b)
{
    out->words[0] = a->words[0] ^ b->words[0];
    out->words[1] = a->words[1] ^ b->words[1];
    out->words[2] = a->words[2] ^ b->words[2];
    out->words[3] = a->words[3] ^ b->words[3];
}

static void encrypt(const ccm *self, block *data)
{
    self->engine(self->context, data->bytes, self->key.bytes);
}

static rasura_status lend_state(protection_job *job, void *argument)
{
    ccm state;
    return job(&state, argument);
}

static rasura_status start(void *state, const rasura_port *port, const uint8_t key[32],
                           const uint8_t nonce[12])
{
    ccm *self = state;
    if (!port->aes128_block) {
        return RASURA_ERROR_UNSUPPORTED;
    }
    self->absorbed = 0;
    self->engine = port->aes128_block;
    self->context = port->context;
    rasura_copy(self->key.bytes, key, UNIT);
    store_be32(self->counter.bytes + UNIT - 4, 0);
    self->counter.bytes[0] = COUNTER_FLAGS;
    rasura_copy(self->counter.bytes + 1, nonce, NONCE_BYTES);
    return RASURA_OK;
}

static void authenticate(void *state, const uint8_t *data, size_t length)
{
    ccm *self = state;
    size_t absorbed = self->absorbed;
    for (size_t i = 0; i < length; i++) {
        self->mac.bytes[absorbed++] ^= data[i];
        if (absorbed == UNIT) {
            encrypt(self, &self->mac);
            absorbed = 0;
        }
    }
    self->absorbed = absorbed;
}

static void declare(void *state, uint32_t associated_bytes, uint32_t secret_bytes)
{
    ccm *self = state;
    uint8_t encoded[6] = {0xff, 0xfe};
    const size_t skipped = associated_bytes < LONG_ASSOCIATED ? 4 : 0;
    /* The nonce overwrites the top byte, which is 0: `rasura_checkpoint_open` allows 64 KiB. */
    store_be32(self->mac.bytes + UNIT - 4, secret_bytes);
    rasura_copy(self->mac.bytes, self->counter.bytes, UNIT - LENGTH_BYTES);
    self->mac.bytes[0] = FIRST_FLAGS;
    encrypt(self, &self->mac);
    store_be32(encoded + 2, associated_bytes);
    authenticate(self, encoded + skipped, sizeof encoded - skipped);
}

/* Pads it with zeros. */
static void end_associated(ccm *self)
{
    if (self->absorbed) {
        encrypt(self, &self->mac);
        self->absorbed = 0;
    }
}

RASURA_INLINE void add_pad(ccm *self, block *out, const block *in)
{
    self->pad = self->counter;
    encrypt(self, &self->pad);
    add(out, in, &self->pad);
}

/* Two bytes count every block of the longest save. */
RASURA_INLINE void count(ccm *self)
{
    if (++self->counter.bytes[UNIT - 1] == 0) {
        self->counter.bytes[UNIT - 2]++;
    }
}

static void seal_blocks(ccm *self, block *out, const block *in, const block *end)
{
    for (; in != end; in++, out++) {
        add(&self->mac, &self->mac, in);
        encrypt(self, &self->mac);
        count(self);
        add_pad(self, out, in);
    }
}

static void open_blocks(ccm *self, block *out, const block *in, const block *end)
{
    for (; in != end; in++, out++) {
        count(self);
        add_pad(self, out, in);
        add(&self->mac, &self->mac, out);
        encrypt(self, &self->mac);
    }
}

static void run(ccm *self, uint8_t *out, const uint8_t *in, size_t length,
                void (*each)(ccm *self, block *out, const block *in, const block *end))
{
    end_associated(self);
    if (ARE_BLOCKS(out, in)) {
        each(self, (void *)out, (const void *)in, (const void *)(in + length));
        return;
    }
    block copy;
    for (size_t at = 0; at < length; at += UNIT) {
        rasura_copy(&copy, in + at, UNIT);
        each(self, &copy, &copy, &copy + 1);
        rasura_copy(out + at, &copy, UNIT);
    }
    rasura_wipe(&copy, sizeof copy);
}

static void seal(void *state, uint8_t *out, const uint8_t *in, size_t length)
{
    run(state, out, in, length, seal_blocks);
}

static void unseal(void *state, uint8_t *out, const uint8_t *in, size_t length)
{
    run(state, out, in, length, open_blocks);
}

static void finish(void *state, uint8_t tag[PROTECTION_TAG_BYTES])
{
    ccm *self = state;
    end_associated(self);
    rasura_wipe(self->counter.bytes + UNIT - LENGTH_BYTES, LENGTH_BYTES);
    add_pad(self, &self->mac, &self->mac);
    rasura_copy(tag, &self->mac, PROTECTION_TAG_BYTES);
    rasura_wipe(self, sizeof *self);
}

const rasura_protection rasura_protection_aes128_ccm_engine = {
    PROTECTION_AES128_CCM, lend_state, start, authenticate, seal, unseal, finish, declare,
};
