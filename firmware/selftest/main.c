/* Takes the ROM's place, and lends each call of the port, and the start of an application, to
 * `rasura board selftest`, which judges the results. It obeys anyone and holds no secret: it is for
 * a bench, never for a product. */
#include "base/internal.h"
#include "board.h"
#include "drivers.h"
#include "operations.h"
#include "rasura/aes.h"
#include "rasura/hash.h"
#include "rasura/journal.h"
#include "rasura/wire.h"

enum {
    VERSION = 2,
    QUIET_MS = 250,
    BODY_BYTES = 1024
};

/* The answer replaces the request. */
typedef struct exchange {
    uint32_t value;
    uint8_t *body;
    size_t length;
} exchange;

static const rasura_region scratch[] = {BOARD_IDENTITY, BOARD_TRUSTED, BOARD_CHECKPOINT,
                                        BOARD_SLOT,     BOARD_STAGING, BOARD_DATA};

/* A page of the ROM that a probe may erase, and leave the rest of this image to say so.
 * Without isolation there are no probes, and a large page might not fit. */
#define SPARE_BYTES (BOARD_KEEPS_SECRET ? BOARD_PAGE_BYTES : 1)
static const uint8_t spare_page[SPARE_BYTES] __attribute__((aligned(SPARE_BYTES))) = {1};

void rom_boot(void);
void rom_pause(void);
int32_t rom_call(uint8_t *bytes, size_t length);

static int is_scratch(uintptr_t address, size_t length)
{
    for (size_t i = 0; i < sizeof scratch / sizeof *scratch; i++) {
        const uintptr_t offset = address - (uintptr_t)scratch[i].start;
        if (offset < scratch[i].length && length <= scratch[i].length - offset) {
            return 1;
        }
    }
    return 0;
}

RASURA_NOINLINE static void hello(exchange *call)
{
    struct {
        uint8_t version, fingerprint[8], every_value[256];
    } greeting = {VERSION, BOARD_FINGERPRINT, {0}};
    for (size_t i = 0; i < sizeof greeting.every_value; i++) {
        greeting.every_value[i] = (uint8_t)i;
    }
    rasura_copy(call->body, &greeting, sizeof greeting);
    call->length = sizeof greeting;
    call->value = board_port.page_bytes;
}

/* Writes records of `length` bytes until the ring has come round. The first must survive them. */
RASURA_NOINLINE static rasura_status journal(uint8_t *record, size_t length)
{
    static const rasura_journal ring = {&board_port, BOARD_TRUSTED};
    uint8_t *const found = record + length;
    RASURA_TRY(rasura_flash_erase(&board_port, ring.pages));
    /* With isolation, a journal takes nothing without these. */
    RASURA_TRY(rasura_journal_write(&ring, RASURA_RECORD_SALT, record, RASURA_WORD_BYTES));
    RASURA_TRY(rasura_journal_write(&ring, RASURA_RECORD_STATE, record, RASURA_WORD_BYTES));
    RASURA_TRY(rasura_journal_write(&ring, RASURA_RECORD_GENERATION, record, length));
    const uint32_t first = rasura_crc32(0, record, length);
    for (size_t written = 0; written <= ring.pages.length; written += length) {
        rasura_store_le32(record, written);
        RASURA_TRY(rasura_journal_write(&ring, RASURA_RECORD_INSTALL, record, length));
        RASURA_TRY(rasura_journal_read(found, length, &ring, RASURA_RECORD_INSTALL));
        if (!rasura_equal(found, record, length)) {
            return RASURA_ERROR_STALE;
        }
    }
    RASURA_TRY(rasura_journal_read(found, length, &ring, RASURA_RECORD_GENERATION));
    RASURA_TRY(rasura_flash_erase(&board_port, ring.pages));
    return rasura_crc32(0, found, length) == first ? RASURA_OK : RASURA_ERROR_DIGEST;
}

RASURA_NOINLINE static rasura_status hash(exchange *call)
{
    static const rasura_hash *const hashes[] = {
        &rasura_hash_sha256,     &rasura_hash_sha256_engine, &rasura_hash_blake2s,
        &rasura_hash_blake3,     &rasura_hash_ascon,         &rasura_hash_aes,
        &rasura_hash_aes_engine,
    };
    rasura_hash_context context;
    for (size_t i = 0; i < sizeof hashes / sizeof *hashes; i++) {
        if (hashes[i]->code == call->value && rasura_hash_usable(hashes[i], &board_port)) {
            hashes[i]->init(&context, &board_port);
            hashes[i]->update(&context, call->body, call->length);
            call->length = RASURA_HASH_BYTES;
            return hashes[i]->final(&context, call->body);
        }
    }
    return RASURA_ERROR_UNSUPPORTED;
}

/* The body is a block and then a key. The value says whether to use the engine. */
RASURA_NOINLINE static rasura_status encrypt(exchange *call)
{
    const uint8_t *const key = call->body + RASURA_AES_BLOCK_BYTES;
    const int long_key = call->length == RASURA_AES_BLOCK_BYTES + 32;
    call->length = RASURA_AES_BLOCK_BYTES;
    if (!call->value) {
        rasura_aes aes;
        (long_key ? rasura_aes256_init : rasura_aes128_init)(&aes, key);
        rasura_aes_encrypt(&aes, call->body, 1);
    } else if (long_key && board_port.aes256_block) {
        board_port.aes256_block(board_port.context, call->body, key);
    } else if (!long_key && board_port.aes128_block) {
        board_port.aes128_block(board_port.context, call->body, key);
    } else {
        return RASURA_ERROR_UNSUPPORTED;
    }
    return RASURA_OK;
}

/* Where a probe jumps to. Under a guard it could not return, so it answers in the probe's place. */
static uint32_t reached(const rasura_frame *request)
{
    if (!BOARD_HAS_SECURE_WORLD) {
        rasura_frame_answer(&board_port, request, RASURA_OK, 0, NULL, 0);
    }
    return 0;
}

static void name_targets(exchange *call)
{
    call->value = board_exposure();
    rasura_store_le32(call->body, (uintptr_t)spare_page);
    rasura_store_le32(call->body + 4, (uintptr_t)reached);
    call->length = 8;
}

static rasura_status on_flash(uint8_t operation, exchange *call)
{
    uint8_t *const flash = (uint8_t *)(uintptr_t)call->value;
    const size_t given = call->length, asked = rasura_load_le32(call->body);
    call->length = 0;
    if (operation == CHECKSUM) {
        /* Some chips' settings can be read only as whole words. */
        const int is_word = asked == sizeof(uint32_t) && call->value % sizeof(uint32_t) == 0;
        const uint32_t word = is_word ? *(const volatile uint32_t *)(const void *)flash : 0;
        call->value = rasura_crc32(0, is_word ? (const uint8_t *)&word : flash, asked);
        return RASURA_OK;
    }
    if (operation == ERASE && is_scratch(call->value, rasura_flash_sector(&board_port, flash))) {
        return board_port.erase(board_port.context, flash);
    }
    if (operation == PROGRAM && is_scratch(call->value, given)) {
        return board_port.program(board_port.context, flash, call->body, given);
    }
    if (operation == READ && asked < BODY_BYTES && is_scratch(call->value, asked)) {
        call->length = asked + 1; /* with a byte that must stay zero */
        rasura_wipe(call->body, call->length);
        return rasura_flash_read(&board_port, call->body, flash, asked);
    }
    return RASURA_ERROR_MALFORMED;
}

static rasura_status carry_out(uint8_t operation, exchange *call)
{
    switch (operation) {
    case HELLO:
        hello(call);
        return RASURA_OK;
    case TARGETS:
        name_targets(call);
        return RASURA_OK;
    case ECHO:
    case LEAVE:
        return RASURA_OK;
    case WAIT:
        call->value = board_port.receive(board_port.context, (uint16_t)call->value) < 0;
        return RASURA_OK;
    case JOURNAL:
        return call->length >= 4 ? journal(call->body, call->length) : RASURA_ERROR_MALFORMED;
    case RANDOM:
        return board_port.random ? board_port.random(board_port.context, call->body, call->length)
                                 : RASURA_ERROR_UNSUPPORTED;
    case HASH:
        return hash(call);
    case ENCRYPT:
        return encrypt(call);
    default:
        return on_flash(operation, call);
    }
}

void rom_boot(void)
{
    /* At an odd address, since a driver may assume no alignment of its buffers. */
    static const rasura_region ram = BOARD_RAM;
    const rasura_region landing = {ram.start + 1, BODY_BYTES};
    rasura_frame frame;
    int asked = 0;
    rasura_wipe(&frame, sizeof frame);
    board_start();

    /* Until it is asked something, it greets unasked: that tests `send` without `receive`. */
    for (int byte = -1;; byte = board_port.receive(board_port.context, QUIET_MS)) {
        if (byte >= 0 && rasura_frame_feed(&frame, (uint8_t)byte, landing)) {
            asked = 1;
        } else if (byte < 0 && !asked) {
            frame.operation = HELLO;
        } else {
            continue;
        }
        exchange call = {frame.value, landing.start, smaller(frame.length, landing.length)};
        const rasura_status status = carry_out(frame.operation, &call);
        rasura_frame_answer(&board_port, &frame, status, call.value, call.body, call.length);
        if (frame.operation == LEAVE) {
            board_stop();
            if (board_lock() == RASURA_OK) {
                return;
            }
            board_start();
        }
    }
}

// NOLINTNEXTLINE(readability-non-const-parameter): a secure world writes them
int32_t rom_call(uint8_t *bytes, size_t length)
{
#if BOARD_HAS_SECURE_WORLD
    if (length == sizeof(watched_word)) {
        watched_word *const watched = (watched_word *)(void *)bytes;
        volatile uint32_t *const word = (volatile uint32_t *)watched->address;
        if (!*word) {
            *word = 0x5ec2e75a;
        }
        watched->before = *word;
        rom_pause();
        watched->after = *word;
        return (int32_t)length;
    }
#endif
    (void)bytes, (void)length;
    return RASURA_ERROR_UNSUPPORTED;
}
