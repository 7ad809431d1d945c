#include "rasura/erase.h"

#include "base/bound.h"
#include "base/internal.h"
#include "keys/isolation.h"
#include "protocols.h"

static uint32_t cells_in(const rasura_region *regions, size_t count)
{
    uint32_t cells = 0;
    while (count--) {
        cells += (uint32_t)(regions[count].length / RASURA_CELL_BYTES);
    }
    return cells;
}

static int is_filling_flash(const rasura_erasure *erasure)
{
    return erasure->filled / RASURA_CELL_BYTES < erasure->flash_cells;
}

static int is_full(const rasura_erasure *erasure)
{
    return erasure->filled / RASURA_CELL_BYTES == erasure->cells.count;
}

/* A board without isolation can vouch for nothing, whatever its options say. */
static int shares_a_key(const rasura_device *device)
{
    return is_isolated(device) && (rasura_device_identity(device)->options & RASURA_OPTION_MAC);
}

/* MACs the proof, if the device shares a key. Otherwise a stand-in could answer for it. */
RASURA_NOINLINE static rasura_status vouch(rasura_erase_proof *proof, const rasura_erasure *erasure)
{
    const rasura_device *device = DEVICE_OF(erasure->authority);
    uint8_t seed[RASURA_KEY_BYTES];
    rasura_wipe(proof->mac, sizeof proof->mac);
    if (shares_a_key(device)) {
        RASURA_TRY(rasura_device_seed(seed, device));
        rasura_command_mac(proof->mac, seed, RASURA_MESSAGE_ERASE, &erasure->request,
                           sizeof erasure->request, (const uint8_t *)proof + sizeof proof->tag,
                           sizeof proof->answer + sizeof proof->device_nonce);
        rasura_wipe(seed, sizeof seed);
    }
    return RASURA_OK;
}

/* Silicon that could not vouch for its proof is refused while its firmware is still there. */
static rasura_status can_vouch(const rasura_device *device)
{
    uint8_t seed[RASURA_KEY_BYTES];
    if (shares_a_key(device)) {
        RASURA_TRY(rasura_device_seed(seed, device));
        rasura_wipe(seed, sizeof seed);
    }
    return RASURA_OK;
}

uint8_t rasura_repertoire_protocols(const rasura_repertoire *repertoire)
{
    unsigned mask = 0;
    for (const rasura_erase_protocol *const *each = repertoire->protocols; *each; each++) {
        mask |= 1U << (*each)->code % 8;
    }
    return (uint8_t)mask;
}

uint8_t rasura_repertoire_hashes(const rasura_repertoire *repertoire, const rasura_port *port)
{
    unsigned mask = 0;
    for (const rasura_hash *const *each = repertoire->hashes; *each; each++) {
        mask |= (unsigned)rasura_hash_usable(*each, port) << (*each)->code;
    }
    return (uint8_t)mask;
}

static rasura_status choose(rasura_erasure *erasure, const rasura_repertoire *repertoire)
{
    const rasura_erase_protocol *const *protocol = repertoire->protocols;
    const rasura_hash *const *hash = repertoire->hashes;
    while (*protocol && (*protocol)->code != erasure->request.protocol) {
        protocol++;
    }
    while (*hash && (*hash)->code != erasure->request.hash) {
        hash++;
    }
    erasure->protocol = *protocol;
    erasure->hash = *hash;
    return *protocol && *hash && rasura_hash_usable(*hash, DEVICE_OF(erasure->authority)->port)
               ? RASURA_OK
               : RASURA_ERROR_UNSUPPORTED;
}

rasura_status rasura_erase_accept(rasura_erasure *erasure, rasura_authority *authority,
                                  const rasura_area *area, const rasura_repertoire *repertoire,
                                  const rasura_message *message)
{
    RASURA_TRY(rasura_command_open_once(&erasure->request, sizeof erasure->request,
                                        RASURA_MESSAGE_ERASE, authority, message));
    const uint8_t memories = erasure->request.memories;
    erasure->authority = authority;
    RASURA_TRY(choose(erasure, repertoire));
    const size_t flash_count = memories & RASURA_ERASE_FLASH ? area->flash_count : 0;
    erasure->ram.regions = area->regions + area->flash_count;
    const uint32_t ram_cells = cells_in(erasure->ram.regions, area->ram_count);
    erasure->ram.count = ram_cells - erasure->protocol->spared_cells;
    erasure->flash_cells = cells_in(area->regions, flash_count);
    erasure->cells.regions = erasure->ram.regions - flash_count;
    erasure->cells.count =
        erasure->flash_cells + (memories & RASURA_ERASE_RAM ? erasure->ram.count : 0);
    erasure->filled = 0;
    rasura_writer_start(&erasure->writer, DEVICE_OF(authority)->port, NULL);
    if (ram_cells <= erasure->protocol->spared_cells || !erasure->cells.count ||
        memories > (RASURA_ERASE_FLASH | RASURA_ERASE_RAM) ||
        (erasure->protocol->fits && !erasure->protocol->fits(erasure))) {
        return RASURA_ERROR_MALFORMED;
    }
    return can_vouch(DEVICE_OF(authority));
}

rasura_status rasura_erase_begin(rasura_erasure *erasure)
{
    for (const rasura_region *flash = erasure->cells.regions; flash < erasure->ram.regions;
         flash++) {
        RASURA_TRY(rasura_flash_erase(DEVICE_OF(erasure->authority)->port, *flash));
    }
    if (erasure->protocol->label) {
        RASURA_TRY(erasure->protocol->label(erasure));
        erasure->filled = erasure->cells.count * RASURA_CELL_BYTES;
    }
    return RASURA_OK;
}

rasura_region rasura_erase_landing(rasura_erasure *erasure)
{
    rasura_region landing = rasura_cells_run(&erasure->cells, erasure->filled);
    if (is_filling_flash(erasure)) {
        landing.start = erasure->ram.regions->start;
        landing.length = smaller(landing.length, erasure->ram.regions->length);
    } else if (is_full(erasure)) {
        landing.start = erasure->closing;
        landing.length = sizeof erasure->closing;
    }
    return landing;
}

rasura_status rasura_erase_store(rasura_erasure *erasure, const uint8_t *fill, size_t length)
{
    if (!erasure->writer.held) { /* a region ends with a whole unit; the next may lie anywhere */
        erasure->writer.at = rasura_cells_run(&erasure->cells, erasure->filled).start;
    }
    RASURA_TRY(rasura_writer_put(&erasure->writer, fill, length));
    erasure->filled += (uint32_t)length;
    return RASURA_OK;
}

RASURA_NOINLINE rasura_status rasura_erase_fill(rasura_erasure *erasure, uint32_t offset,
                                                size_t length)
{
    if (offset != erasure->filled) {
        return RASURA_OK;
    }
    if (is_full(erasure) || length > rasura_erase_landing(erasure).length ||
        length % RASURA_WORD_BYTES) {
        return RASURA_ERROR_MALFORMED;
    }
    if (is_filling_flash(erasure)) {
        return rasura_erase_store(erasure, erasure->ram.regions->start, length);
    }
    erasure->filled += (uint32_t)length;
    return RASURA_OK;
}

const uint8_t *rasura_erase_cell(const rasura_erasure *erasure, uint32_t index)
{
    const int filled = index < erasure->filled / RASURA_CELL_BYTES;
    return filled ? rasura_cells_at(&erasure->cells, index) : NULL;
}

RASURA_NOINLINE static rasura_status write_proof(rasura_erasure *erasure, rasura_message *message)
{
    rasura_erase_proof proof;
    proof.tag.type = RASURA_MESSAGE_ERASE | RASURA_MESSAGE_REPLY;
    proof.tag.version = RASURA_MESSAGE_VERSION;
    rasura_copy(proof.answer, erasure->closing, sizeof proof.answer);
    RASURA_TRY(rasura_authority_challenge(proof.device_nonce, erasure->authority));
    RASURA_TRY(vouch(&proof, erasure));
    rasura_copy(message->bytes, &proof, sizeof proof);
    message->length = sizeof proof;
    return RASURA_OK;
}

rasura_status rasura_erase_finish(rasura_erasure *erasure, size_t length, rasura_message *message)
{
    if (!is_full(erasure) || length != erasure->protocol->closing_bytes) {
        return RASURA_ERROR_STATE;
    }
    if (message->capacity < sizeof(rasura_erase_proof)) {
        return RASURA_ERROR_SPACE;
    }
    RASURA_TRY(erasure->protocol->answer(erasure));
    return write_proof(erasure, message);
}
