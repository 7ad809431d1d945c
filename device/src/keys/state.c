/* With isolation, the state and the own record are in the journal. Without it that is the
 * application's, and every install erases it, so both go into the free part of the identity pages:
 * a row of entries that are written once, of which the last whole one is live. */
#include "rasura/state.h"

#include "base/internal.h"
#include "isolation.h"
#include "rasura/ownership.h"

typedef struct entry {
    rasura_state state;
    uint8_t record[RASURA_OWN_RECORD_BYTES];
    uint8_t crc[4];
} entry;

/* Reads the live entry, and returns the place for the next, or NULL. */
static uint8_t *read_entry(entry *live, const rasura_device *device)
{
    const rasura_port *port = device->port;
    const rasura_charter *charter = (const rasura_charter *)device->identity.start;
    const size_t each = rasura_flash_padded(port, sizeof *live);
    rasura_wipe(live, sizeof *live);
    RASURA_IGNORE(rasura_flash_read(port, live->state.release_key, charter->release_key,
                                    sizeof charter->release_key));
    for (size_t at = rasura_flash_padded(port, sizeof *charter + RASURA_WORD_BYTES);
         at + each < device->identity.length; at += each) {
        uint8_t *place = device->identity.start + at;
        const entry *found = (const entry *)place;
        if (rasura_flash_is_blank(port, place, each)) {
            return place;
        }
        if (rasura_flash_readable(port, place, sizeof *found) == RASURA_OK &&
            rasura_crc32(0, found, offsetof(entry, crc)) == load_le32(found->crc)) {
            rasura_copy(live, found, sizeof *live);
        }
    }
    return NULL;
}

/* Keeps the last record, if `record` is NULL. */
static rasura_status write_entry(const rasura_device *device, const rasura_state *state,
                                 const uint8_t *record)
{
    entry next;
    uint8_t *place = read_entry(&next, device);
    rasura_copy(&next.state, state, sizeof *state);
    if (record) {
        rasura_copy(next.record, record, sizeof next.record);
    }
    store_le32(next.crc, rasura_crc32(0, &next, offsetof(entry, crc)));
    return place ? rasura_flash_write(device->port, place, &next, sizeof next) : RASURA_ERROR_SPACE;
}

void rasura_state_read(rasura_state *out, const rasura_device *device)
{
    if (!is_isolated(device)) {
        entry live;
        (void)read_entry(&live, device);
        rasura_copy(out, &live.state, sizeof *out);
        return;
    }
    if (rasura_journal_read(out, sizeof *out, &device->journal, RASURA_RECORD_STATE) != RASURA_OK) {
        out->marks = RASURA_MARK_TAMPERED;
        store_le32(out->order_count, UINT32_MAX);
        store_le32(out->security_number, UINT32_MAX);
    }
}

rasura_status rasura_state_write(const rasura_device *device, const rasura_state *state)
{
    if (!is_isolated(device)) {
        return write_entry(device, state, NULL);
    }
    /* No state that was read has this count, and one that could not be must not replace it. */
    return load_le32(state->order_count) == UINT32_MAX
               ? RASURA_ERROR_HARDWARE
               : rasura_journal_write(&device->journal, RASURA_RECORD_STATE, state, sizeof *state);
}

rasura_status rasura_state_count(rasura_state *state, const uint8_t count[4])
{
    const uint32_t held = load_le32(state->order_count);
    if (load_le32(count) != held || held == UINT32_MAX) {
        return RASURA_ERROR_STALE;
    }
    store_le32(state->order_count, held + 1);
    return RASURA_OK;
}

uint8_t rasura_state_marks(const rasura_device *device)
{
    rasura_state state;
    if (!is_isolated(device)) {
        return 0;
    }
    rasura_state_read(&state, device);
    return state.marks;
}

rasura_status rasura_state_mark(const rasura_device *device, uint8_t clear, uint8_t set)
{
    rasura_state state;
    if (!is_isolated(device)) {
        return RASURA_OK;
    }
    rasura_state_read(&state, device);
    const uint8_t before = state.marks;
    state.marks = (uint8_t)((before & ~clear) | set);
    return state.marks == before ? RASURA_OK : rasura_state_write(device, &state);
}

rasura_status rasura_state_obey(const rasura_device *device)
{
    rasura_state state;
    if (!is_isolated(device)) {
        return RASURA_OK;
    }
    rasura_state_read(&state, device);
    RASURA_TRY(rasura_state_count(&state, state.order_count));
    return rasura_state_write(device, &state);
}

void rasura_own_record_read(uint8_t out[RASURA_OWN_RECORD_BYTES], const rasura_device *device)
{
    if (is_isolated(device)) {
        RASURA_IGNORE(
            rasura_journal_read(out, RASURA_OWN_RECORD_BYTES, &device->journal, RASURA_RECORD_OWN));
    } else {
        entry live;
        (void)read_entry(&live, device);
        rasura_copy(out, live.record, sizeof live.record);
    }
}

rasura_status rasura_own_record_write(const rasura_device *device, const rasura_record_order *order)
{
    rasura_state state;
    rasura_state_read(&state, device);
    RASURA_TRY(rasura_state_count(&state, order->order.order_count));
    if (!is_isolated(device)) {
        return write_entry(device, &state, order->record);
    }
    RASURA_TRY(rasura_state_write(device, &state));
    return rasura_journal_write(&device->journal, RASURA_RECORD_OWN, order->record,
                                sizeof order->record);
}
