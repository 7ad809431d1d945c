#include "rasura/vault.h"

#include "base/bound.h"
#include "base/internal.h"

/* Only a ROM with no staging is built with this as 0. No install ever comes back to it. */
#ifndef RASURA_STAGES
#define RASURA_STAGES 1
#endif

/* Each of the two records is a stretch of rasura_vault_state. An earlier install's has both. */
enum {
    LOG_BYTES = offsetof(rasura_vault_state, install_id),
    OWNER_BYTES = offsetof(rasura_vault_state, trusted) - LOG_BYTES,
    BEFORE_BYTES = LOG_BYTES + OWNER_BYTES
};

typedef char a_mark_waits_for_no_erasure[(int)LOG_BYTES <= RASURA_RECORD_URGENT_BYTES ? 1 : -1];

/* Most changes to the log fit a note, which says how it differs from its record. The record holds a
 * bit in `mark.reserved`, and only a note with the same bit counts. Each new record takes the bit
 * that the live note lacks. */
enum {
    AT_WRITES = 1,   /* 6 bits, more than the record's */
    AT_EPOCH = 7,    /* 5, likewise */
    AT_LENGTH = 12,  /* 8, likewise, in 16 bytes */
    AT_ERASED = 20,  /* 1 */
    AT_AGE = 21,     /* 2: the epochs since the last save */
    AT_SEQUENCE = 23 /* 4: its number, or in the epoch of the record's save, how much higher */
};

static void add(uint8_t number[4], uint32_t more)
{
    store_le32(number, load_le32(number) + more);
}

static void apply(rasura_vault_state *log, uint32_t note)
{
    uint8_t *sequence = log->mark.nonce, *save_epoch = log->mark.nonce + 4;
    add(log->writes, note >> AT_WRITES & 63);
    add(log->epoch, note >> AT_EPOCH & 31);
    add(log->mark.length, (note >> AT_LENGTH & 255) * 16);
    log->mark.idle_erased = note >> AT_ERASED & 1;
    const uint32_t epoch = load_le32(log->epoch) - (note >> AT_AGE & 3);
    if (epoch != load_le32(save_epoch)) {
        store_le32(save_epoch, epoch);
        store_le32(sequence, 0);
    }
    add(sequence, note >> AT_SEQUENCE);
}

/* A field that does not fit spills into the next, so try the result with `apply`. */
static uint32_t note_for(const rasura_vault_state *log, const rasura_vault_state *record)
{
    const uint8_t *nonce = log->mark.nonce, *old = record->mark.nonce;
    const uint32_t from = load_le32(nonce + 4) == load_le32(old + 4) ? load_le32(old) : 0;
    return (record->mark.reserved & 1U) |
           (load_le32(log->writes) - load_le32(record->writes)) << AT_WRITES |
           (load_le32(log->epoch) - load_le32(record->epoch)) << AT_EPOCH |
           (load_le32(log->mark.length) - load_le32(record->mark.length)) / 16 << AT_LENGTH |
           (uint32_t)log->mark.idle_erased << AT_ERASED |
           (load_le32(log->epoch) - load_le32(nonce + 4)) << AT_AGE |
           (load_le32(nonce) - from) << AT_SEQUENCE;
}

static rasura_status read_log(rasura_vault_state *state, const rasura_journal *journal)
{
    RASURA_TRY(rasura_journal_read(state, LOG_BYTES, journal, RASURA_RECORD_CHECKPOINT_LOG));
    const uint32_t note = rasura_journal_note(journal, RASURA_RECORD_CHECKPOINT_LOG);
    if (note && (note & 1) == state->mark.reserved) {
        apply(state, note);
    }
    state->mark.reserved = 0;
    return RASURA_OK;
}

static rasura_status write_log(const rasura_journal *journal, const rasura_vault_state *state)
{
    const rasura_record_kind kind = RASURA_RECORD_CHECKPOINT_LOG;
    rasura_vault_state log; /* only the log's stretch of it */
    if (rasura_journal_read(&log, LOG_BYTES, journal, kind) == RASURA_OK) {
        const uint32_t note = note_for(state, &log);
        apply(&log, note);
        log.mark.reserved = 0;
        if (note && rasura_equal(&log, state, LOG_BYTES) &&
            rasura_journal_jot(journal, kind, note) == RASURA_OK) {
            return RASURA_OK;
        }
    }
    rasura_copy(&log, state, LOG_BYTES);
    log.mark.reserved = ~rasura_journal_note(journal, kind) & 1;
    return rasura_journal_write(journal, kind, &log, LOG_BYTES);
}

static rasura_status read_before(rasura_vault_state *out, const rasura_journal *journal)
{
    return rasura_journal_read(out, BEFORE_BYTES, journal, RASURA_RECORD_CHECKPOINT_BEFORE);
}

/* If the state that was set aside is this install's, it replaces `state`, but for the epoch. */
RASURA_NOINLINE static int recall(rasura_vault_state *state, const rasura_journal *journal,
                                  const uint8_t *install_id)
{
    rasura_vault_state before;
    const int is_its = install_id &&
                       !rasura_equal(state->install_id, install_id, sizeof state->install_id) &&
                       read_before(&before, journal) == RASURA_OK &&
                       rasura_equal(before.install_id, install_id, sizeof before.install_id);
    if (is_its) {
        before.mark.idle_erased = 0;
        rasura_copy(before.epoch, state->epoch, sizeof before.epoch);
        rasura_copy(state, &before, BEFORE_BYTES);
    }
    rasura_wipe(&before, sizeof before);
    return is_its;
}

/* Sets the last install's state aside, unless it only had an earlier one's on offer. The new log
 * starts at its slot, so as to erase that last. */
static rasura_status succeed(const rasura_vault_store *store, rasura_vault_state *state,
                             int has_log)
{
    const rasura_port *port = JOURNAL_OF(store)->port;
    const uint8_t slot = state->mark.slot;
    const uint8_t lost = state->mark.reinstalled || load_le32(state->mark.length) != 0;
    if (has_log && !state->mark.reinstalled) {
        RASURA_TRY(rasura_journal_write(JOURNAL_OF(store), RASURA_RECORD_CHECKPOINT_BEFORE, state,
                                        BEFORE_BYTES));
    }
    rasura_wipe(&state->mark, sizeof state->mark);
    state->mark.slot = slot;
    state->mark.reinstalled = lost;
    store_le32(state->writes, 0);
    rasura_copy(state->install_id, store->install_id, sizeof state->install_id);
    rasura_wipe(state->key, sizeof state->key);
    return store->provisioned_key ? RASURA_OK
                                  : port->random(port->context, state->key, sizeof state->key);
}

/* The record that was found wanting is written last, so that after a cut this runs again. Otherwise
 * an old key could meet a new log's epochs, or a new key an old mark. */
static rasura_status start_afresh(const rasura_vault_store *store, rasura_vault_state *state,
                                  int has_log)
{
    const int may_recall = RASURA_STAGES && has_log;
    if (!may_recall || !recall(state, JOURNAL_OF(store), store->install_id)) {
        if (may_recall) { /* a trial may have failed since the install before last ran */
            (void)recall(state, JOURNAL_OF(store), store->before_id);
        }
        RASURA_TRY(succeed(store, state, has_log));
    }
    if (has_log) {
        RASURA_TRY(write_log(JOURNAL_OF(store), state));
    }
    RASURA_TRY(rasura_journal_write(JOURNAL_OF(store), RASURA_RECORD_CHECKPOINT_KEY,
                                    (uint8_t *)state + LOG_BYTES, OWNER_BYTES));
    return has_log ? RASURA_OK : write_log(JOURNAL_OF(store), state);
}

static rasura_status serve(const rasura_vault_store *store, rasura_vault_request request,
                           rasura_vault_state *state)
{
    rasura_vault_mark mark;
    rasura_copy(&mark, &state->mark, sizeof mark);
    /* Without its log a key's epochs are unknown, so a lost log costs the key too. */
    rasura_status log = read_log(state, JOURNAL_OF(store));
    if (log != RASURA_OK ||
        rasura_journal_read((uint8_t *)state + LOG_BYTES, OWNER_BYTES, JOURNAL_OF(store),
                            RASURA_RECORD_CHECKPOINT_KEY) != RASURA_OK ||
        !rasura_equal(state->install_id, store->install_id, sizeof state->install_id)) {
        if (request != RASURA_VAULT_READ) {
            return RASURA_ERROR_STATE;
        }
        return start_afresh(store, state, log == RASURA_OK);
    }
    if (request == RASURA_VAULT_READ) {
        return RASURA_OK;
    }
    if (request == RASURA_VAULT_BEFORE) {
        return state->mark.reinstalled ? read_before(state, JOURNAL_OF(store))
                                       : RASURA_ERROR_NOT_FOUND;
    }
    store_le32(state->writes, load_le32(state->writes) + 1);
    if (request != RASURA_VAULT_MARK) {
        uint32_t epoch = load_le32(state->epoch) + 1;
        if (epoch == 0) {
            return RASURA_ERROR_SPACE;
        }
        store_le32(state->epoch, epoch);
    }
    rasura_copy(&state->mark, &mark, sizeof mark);
    state->mark.reserved = 0;
    return write_log(JOURNAL_OF(store), state);
}

RASURA_NOINLINE static uint8_t held_slot(const rasura_journal *journal)
{
    rasura_vault_state before;
    RASURA_IGNORE(read_before(&before, journal));
    const uint8_t held = load_le32(before.mark.length) ? (uint8_t)(before.mark.slot + 1) : 0;
    rasura_wipe(&before, sizeof before);
    return held;
}

rasura_status rasura_vault_in_journal(const void *store, rasura_vault_request request,
                                      rasura_vault_state *state)
{
    const rasura_vault_store *self = store;
    const uint8_t *provisioned = self->provisioned_key;
    rasura_status status = serve(self, request, state);
    if (RASURA_STAGES && self->is_on_trial) {
        state->mark.reserved = held_slot(self->journal);
    }
    state->trusted = provisioned == NULL;
    if (status != RASURA_OK) {
        rasura_wipe(state, sizeof *state);
    } else if (provisioned) {
        rasura_copy(state->key, provisioned, sizeof state->key);
    }
    return status;
}
