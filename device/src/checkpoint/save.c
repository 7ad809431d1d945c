#include "checkpoint/format.h"

/* Asks the vault to store `mark`. If it fails, nobody knows which mark it holds, so the checkpoint
 * must be opened again. */
static rasura_status commit(rasura_checkpoint *checkpoint, rasura_vault_request request,
                            const rasura_vault_mark *mark)
{
    const rasura_checkpoint_config *config = checkpoint->config;
    rasura_copy(&checkpoint->vault.mark, mark, sizeof *mark);
    rasura_status status = config->vault(config->vault_context, request, &checkpoint->vault);
    checkpoint->is_open = status == RASURA_OK;
    return status;
}

/* A save's first unit is never all ones, so if that reads as blank, nothing follows it. */
static int is_blank(const rasura_port *port, const uint8_t *flash)
{
    return rasura_flash_is_blank(port, flash, rasura_flash_unit(port));
}

static int has_idle_slot(const rasura_checkpoint *checkpoint)
{
    return idle_slot(checkpoint) != checkpoint->vault.mark.slot;
}

int rasura_checkpoint_is_prepared(const rasura_checkpoint *checkpoint)
{
    const rasura_vault_mark *mark = &checkpoint->vault.mark;
    return mark->idle_erased &&
           is_blank(checkpoint->config->port, slot_of(checkpoint, idle_slot(checkpoint)).start);
}

/* Stores `mark`, and makes sure that `nonce` starts a run that no save has used or will use. */
static rasura_status commit_with_nonces(rasura_checkpoint *checkpoint,
                                        const rasura_vault_mark *mark)
{
    const rasura_port *port = checkpoint->config->port;
    if (checkpoint->has_nonce) {
        return commit(checkpoint, RASURA_VAULT_MARK, mark);
    }
    RASURA_TRY(commit(checkpoint, RASURA_VAULT_NEW_EPOCH, mark));
    rasura_wipe(checkpoint->nonce, sizeof checkpoint->nonce);
    rasura_copy(checkpoint->nonce + 4, checkpoint->vault.epoch, sizeof checkpoint->vault.epoch);
    if (!checkpoint->vault.trusted) { /* an epoch that can be rolled back is worth nothing */
        RASURA_TRY(port->random(port->context, checkpoint->nonce, sizeof checkpoint->nonce));
        checkpoint->nonce[3] &= 0x7f;
    }
    checkpoint->has_nonce = 1;
    return RASURA_OK;
}

rasura_status rasura_checkpoint_prepare(rasura_checkpoint *checkpoint)
{
    rasura_vault_mark mark = checkpoint->vault.mark;
    if (!checkpoint->is_open) {
        return RASURA_ERROR_STATE;
    }
    if (checkpoint->vault.mark.reserved) { /* the trial may have ended */
        RASURA_TRY(commit(checkpoint, RASURA_VAULT_READ, &mark));
    }
    if (rasura_checkpoint_is_prepared(checkpoint) || !has_idle_slot(checkpoint)) {
        return checkpoint->has_nonce ? RASURA_OK : commit_with_nonces(checkpoint, &mark);
    }
    if (mark.idle_erased) { /* a torn erase could make that look true again */
        mark.idle_erased = 0;
        RASURA_TRY(commit_with_nonces(checkpoint, &mark));
    }
    RASURA_TRY(
        rasura_flash_erase(checkpoint->config->port, slot_of(checkpoint, idle_slot(checkpoint))));
    mark.idle_erased = 1;
    return commit_with_nonces(checkpoint, &mark);
}

typedef struct writer {
    const rasura_checkpoint *checkpoint;
    const save_front *front;
    const uint8_t *parent;
    rasura_writer flash;
} writer;

static rasura_status write_blocks(void *state, void *argument)
{
    writer *to = argument;
    const rasura_protection *protection = to->checkpoint->config->protection;
    uint32_t words[BLOCK / sizeof(uint32_t)];
    uint8_t *buffer = (uint8_t *)words;
    RASURA_TRY(rasura_checkpoint_begin(state, to->checkpoint, to->front, to->parent));
    rasura_writer_put(&to->flash, to->front, front_bytes(to->checkpoint));
    for (block_cursor block = {0};
         rasura_checkpoint_next(&block, to->checkpoint, to->front->map);) {
        size_t stored = padded(block.length);
        const uint8_t *bytes = block.bytes;
        if (stored != block.length) {
            rasura_wipe(buffer, stored);
            rasura_copy(buffer, bytes, block.length);
            bytes = buffer;
        }
        if (block.is_secret) {
            protection->seal(state, buffer, bytes, stored);
            bytes = buffer;
        } else {
            protection->authenticate(state, bytes, stored);
        }
        rasura_writer_put(&to->flash, bytes, stored);
    }
    protection->finish(state, buffer);
    rasura_writer_put(&to->flash, buffer, PROTECTION_TAG_BYTES);
    return rasura_writer_finish(&to->flash);
}

/* Writes the blocks in `front->map` at the end of what `mark` names, and extends `mark`. */
static rasura_status append(rasura_checkpoint *checkpoint, rasura_vault_mark *mark,
                            save_front *front, const uint8_t parent[PROTECTION_TAG_BYTES])
{
    uint8_t *slot = slot_of(checkpoint, mark->slot).start;
    writer to;
    to.checkpoint = checkpoint;
    to.front = front;
    to.parent = parent;
    rasura_writer_start(&to.flash, checkpoint->config->port, slot + load_le32(mark->length));
    uint32_t sequence = load_le32(checkpoint->nonce) + 1;
    store_le32(checkpoint->nonce, sequence);
    checkpoint->has_nonce = sequence != UINT32_MAX;
    rasura_checkpoint_header(&front->header, checkpoint, mark->slot, parent);
    rasura_copy(front->header.nonce, checkpoint->nonce, sizeof checkpoint->nonce);
    RASURA_TRY(checkpoint->config->protection->lend_state(write_blocks, &to));

    store_le32(mark->length, (uint32_t)(to.flash.at - slot));
    rasura_copy(mark->nonce, checkpoint->nonce, sizeof mark->nonce);
    mark->reinstalled = 0;
    return RASURA_OK;
}

static int changes_fit(const rasura_checkpoint *checkpoint, const uint8_t *map)
{
    rasura_region slot = slot_of(checkpoint, checkpoint->vault.mark.slot);
    uint32_t used = load_le32(checkpoint->vault.mark.length);
    return rasura_checkpoint_bytes(checkpoint, map) <= slot.length - used &&
           is_blank(checkpoint->config->port, slot.start + used);
}

rasura_status rasura_checkpoint_save(rasura_checkpoint *checkpoint)
{
    rasura_vault_mark mark = checkpoint->vault.mark;
    uint8_t parent[PROTECTION_TAG_BYTES];
    save_front front;
    if (!checkpoint->is_open) {
        return RASURA_ERROR_STATE;
    }

    /* Comparing with the save itself needs no RAM for a copy, and notices if it was spoiled. */
    if (!(checkpoint->config->options & RASURA_CHECKPOINT_ALWAYS_WHOLE) &&
        rasura_checkpoint_compare(front.map, parent, checkpoint) == RASURA_START_RESUMED) {
        if (rasura_all(front.map, 0, sizeof front.map)) {
            return RASURA_OK;
        }
        if (changes_fit(checkpoint, front.map)) {
            if (!checkpoint->has_nonce) {
                RASURA_TRY(commit_with_nonces(checkpoint, &mark));
            }
            if (append(checkpoint, &mark, &front, parent) == RASURA_OK) {
                return commit(checkpoint, RASURA_VAULT_MARK, &mark);
            }
        }
    }

    RASURA_TRY(rasura_checkpoint_prepare(checkpoint));
    if (!has_idle_slot(checkpoint)) {
        return RASURA_ERROR_BUSY;
    }
    mark.slot = idle_slot(checkpoint);
    mark.idle_erased = 0;
    store_le32(mark.length, 0);
    rasura_wipe(parent, sizeof parent);
    for (size_t i = 0; i < sizeof front.map; i++) {
        front.map[i] = UINT8_MAX;
    }
    RASURA_TRY(append(checkpoint, &mark, &front, parent));
    return commit(checkpoint, RASURA_VAULT_MARK, &mark);
}

rasura_status rasura_checkpoint_forget(rasura_checkpoint *checkpoint)
{
    rasura_vault_mark mark = checkpoint->vault.mark;
    if (!checkpoint->is_open) {
        return RASURA_ERROR_STATE;
    }
    store_le32(mark.length, 0);
    mark.reinstalled = 0;
    return commit(checkpoint, RASURA_VAULT_MARK, &mark);
}
