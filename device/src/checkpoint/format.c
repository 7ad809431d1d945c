#include "checkpoint/format.h"

/* Moves to the next block of any region. The regions are gone through twice: for the public ones,
 * which the AEAD must see first, and then for the secret ones. */
static int step(block_cursor *cursor, const rasura_checkpoint_config *config)
{
    cursor->number += cursor->length != 0;
    cursor->offset += cursor->length;
    for (;; cursor->region++, cursor->offset = 0) {
        if (cursor->region == config->region_count) {
            if (cursor->is_secret) {
                return 0;
            }
            cursor->is_secret = 1;
            cursor->region = 0;
        }
        const rasura_saved_region *region = &config->regions[cursor->region];
        if ((region->is_public == 0) == cursor->is_secret && cursor->offset < region->length) {
            cursor->bytes = (uint8_t *)region->start + cursor->offset;
            cursor->length = smaller(BLOCK, region->length - cursor->offset);
            return 1;
        }
    }
}

int rasura_checkpoint_next(block_cursor *cursor, const rasura_checkpoint *checkpoint,
                           const uint8_t *map)
{
    while (step(cursor, checkpoint->config)) {
        if (!map || map[cursor->number / 8] >> cursor->number % 8 & 1) {
            return 1;
        }
    }
    return 0;
}

uint32_t rasura_checkpoint_bytes(const rasura_checkpoint *checkpoint, const uint8_t *map)
{
    uint32_t total = (uint32_t)front_bytes(checkpoint) + PROTECTION_TAG_BYTES;
    for (block_cursor block = {0}; rasura_checkpoint_next(&block, checkpoint, map);) {
        total += (uint32_t)padded(block.length);
    }
    const uint32_t unit = (uint32_t)rasura_flash_unit(checkpoint->config->port);
    return (total + unit - 1) & ~(unit - 1);
}

void rasura_checkpoint_header(save_header *header, const rasura_checkpoint *checkpoint,
                              unsigned slot, const uint8_t parent[PROTECTION_TAG_BYTES])
{
    header->format = FORMAT;
    header->protection = checkpoint->config->protection->code;
    header->slot = (uint8_t)slot;
    header->reserved = 0;
    store_le32(header->layout, checkpoint->layout);
    rasura_copy(header->owner, checkpoint->vault.install_id, sizeof header->owner);
    rasura_copy(header->parent, parent, sizeof header->parent);
}

static void describe(uint8_t out[PROTECTION_UNIT], const rasura_checkpoint_config *config, size_t i)
{
    store_le32(out, (uint32_t)config->region_count);
    store_le32(out + 4,
               config->version ? config->version : (uint32_t)(uintptr_t)config->regions[i].start);
    store_le32(out + 8, (uint32_t)config->regions[i].length);
    store_le32(out + 12, (config->regions[i].is_public ? 1U : 0U) | (config->version ? 2U : 0U));
}

static void declare_lengths(void *state, const rasura_checkpoint *checkpoint, const uint8_t *map)
{
    const rasura_checkpoint_config *config = checkpoint->config;
    const size_t context = PROTECTION_UNIT * (1 + config->region_count) + PROTECTION_TAG_BYTES;
    uint32_t by_secrecy[2] = {(uint32_t)(context + front_bytes(checkpoint)), 0};
    for (block_cursor block = {0}; rasura_checkpoint_next(&block, checkpoint, map);) {
        by_secrecy[block.is_secret] += (uint32_t)padded(block.length);
    }
    config->protection->declare(state, by_secrecy[0], by_secrecy[1]);
}

rasura_status rasura_checkpoint_begin(void *state, const rasura_checkpoint *checkpoint,
                                      const save_front *front,
                                      const uint8_t parent[PROTECTION_TAG_BYTES])
{
    const rasura_checkpoint_config *config = checkpoint->config;
    const rasura_protection *protection = config->protection;
    RASURA_TRY(protection->start(state, config->port, checkpoint->vault.key, front->header.nonce));
    if (protection->declare) {
        declare_lengths(state, checkpoint, front->map);
    }
    protection->authenticate(state, checkpoint->vault.install_id, PROTECTION_UNIT);
    protection->authenticate(state, parent, PROTECTION_TAG_BYTES);
    for (size_t i = 0; i < config->region_count; i++) {
        uint8_t description[PROTECTION_UNIT];
        describe(description, config, i);
        protection->authenticate(state, description, sizeof description);
    }
    protection->authenticate(state, (const uint8_t *)front, front_bytes(checkpoint));
    return RASURA_OK;
}

static int holds(const rasura_saved_region *region, const rasura_checkpoint *checkpoint)
{
    uintptr_t start = (uintptr_t)region->start;
    return start < (uintptr_t)(checkpoint + 1) && (uintptr_t)checkpoint < start + region->length;
}

/* Empty storage is refused later, as too small. */
static int has_whole_slots(const rasura_checkpoint *checkpoint)
{
    const rasura_checkpoint_config *config = checkpoint->config;
    for (unsigned slot = 0; config->storage.length && slot < slot_count(checkpoint); slot++) {
        if (!rasura_flash_sectors(config->port, slot_of(checkpoint, slot))) {
            return 0;
        }
    }
    return 1;
}

rasura_status rasura_checkpoint_lay_out(rasura_checkpoint *checkpoint,
                                        const rasura_checkpoint_config *config)
{
    rasura_wipe(checkpoint, sizeof *checkpoint);
    checkpoint->config = config;
    if (!config->protection || !config->vault || !config->region_count ||
        !has_whole_slots(checkpoint)) {
        return RASURA_ERROR_MALFORMED;
    }
    for (size_t i = 0; i < config->region_count; i++) {
        const rasura_saved_region *region = &config->regions[i];
        uint8_t description[PROTECTION_UNIT];
        if (holds(region, checkpoint)) { /* restoring it would bring a spent nonce back */
            return RASURA_ERROR_MALFORMED;
        }
        describe(description, config, i);
        checkpoint->layout = rasura_crc32(checkpoint->layout, description, sizeof description);
        checkpoint->blocks += region->length / BLOCK + (region->length % BLOCK != 0);
        if (checkpoint->blocks > RASURA_CHECKPOINT_MAX_BLOCKS) {
            return RASURA_ERROR_SPACE;
        }
    }
    return rasura_checkpoint_bytes(checkpoint, NULL) > slot_of(checkpoint, 0).length
               ? RASURA_ERROR_SPACE
               : RASURA_OK;
}

static rasura_status suffices(const rasura_checkpoint_config *config, uint8_t trust)
{
    if (trust != RASURA_VAULT_TRUSTED && !(config->options & RASURA_CHECKPOINT_ACCEPT_ROLLBACK)) {
        return RASURA_ERROR_STATE;
    }
    return trust || config->port->random ? RASURA_OK : RASURA_ERROR_UNSUPPORTED;
}

rasura_status rasura_checkpoint_open(rasura_checkpoint *checkpoint,
                                     const rasura_checkpoint_config *config)
{
    RASURA_TRY(rasura_checkpoint_lay_out(checkpoint, config));
    RASURA_TRY(config->vault(config->vault_context, RASURA_VAULT_READ, &checkpoint->vault));
    const rasura_status status = suffices(config, checkpoint->vault.trusted);
    if (status != RASURA_OK) {
        rasura_wipe(&checkpoint->vault, sizeof checkpoint->vault);
    }
    checkpoint->is_open = status == RASURA_OK;
    return status;
}
