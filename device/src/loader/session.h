/* What the loader's parts share. */
#ifndef RASURA_LOADER_SESSION_H
#define RASURA_LOADER_SESSION_H

#include "rasura/allowance.h"
#include "rasura/bytes.h"
#include "rasura/loader.h"

typedef enum rasura_job {
    JOB_NONE,
    JOB_ERASE,
    JOB_INSTALL,
    JOB_APPROVE,
    JOB_STAGE /* as an install, into staging */
} rasura_job;

/* One visit by a verifier after a reset, or one call by an application. */
typedef struct rasura_session {
    const rasura_loader *loader; /* read it by LOADER_OF */
    rasura_authority authority;
    uint8_t listener; /* a rasura_listener */
    uint8_t job;      /* a rasura_job, which only a visit can have */
    uint8_t proved;   /* the whole device has been proved erased during this visit */
    uint8_t retries;  /* of a move between slot and staging that has failed */
    union {
        rasura_erasure erasure;
        rasura_install install;
        size_t statement_bytes; /* that wait in the mailbox */
    } work;
} rasura_session;

void rasura_session_open(rasura_session *session, const rasura_loader *loader,
                         rasura_listener listener);

/* A rasura_handler: carries out any message that the table allows this session. */
rasura_status rasura_session_answer(void *session, rasura_message *message);

/* Writes a hello with no nonce. */
void rasura_session_hello(rasura_hello *out, const rasura_session *session);

void rasura_loader_condition(rasura_condition *out, const rasura_loader *loader);

/* Retires the slot, and leaves nothing that an application chose in the journal or a secure world.
 * `spared` has a bit for each further kind of record that is to stay. */
RASURA_MUST_CHECK rasura_status rasura_loader_evict(const rasura_loader *loader, unsigned spared);

/* Renews the allowance of rasura/allowance.h, if the board has one. */
RASURA_MUST_CHECK rasura_status rasura_loader_allow_writes(const rasura_loader *loader);

static inline void rasura_loader_wipe_ram(const rasura_loader *loader)
{
    for (const rasura_region *bank = loader->ram; bank < loader->ram + loader->ram_banks; bank++) {
        rasura_wipe(bank->start, bank->length);
    }
}

/* Takes the outcome of a check of the slot, and returns the one to act on. If the slot differs from
 * its install, and does so again, this sets the tamper mark. */
RASURA_MUST_CHECK rasura_status rasura_marks_after_check(const rasura_device *device,
                                                         rasura_status status);

rasura_status rasura_answer_read_sram(rasura_session *session, rasura_message *message);
rasura_status rasura_answer_enrol(rasura_session *session, rasura_message *message);
rasura_status rasura_answer_shared_keys(rasura_session *session, rasura_message *message);
rasura_status rasura_answer_lock(rasura_session *session, rasura_message *message);
rasura_status rasura_answer_read_record(rasura_session *session, rasura_message *message);
rasura_status rasura_answer_write_record(rasura_session *session, rasura_message *message);
rasura_status rasura_answer_transfer(rasura_session *session, rasura_message *message);

/* The answers that hold an application's keys. */
rasura_status rasura_grant_link(rasura_session *session, rasura_message *message);
rasura_status rasura_grant_vault(rasura_session *session, rasura_message *message);

#endif
