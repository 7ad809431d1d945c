/* What happens between a reset and the application: the frames of a verifier's visit. */
#include "base/bound.h"
#include "base/internal.h"
#include "update.h"

/* How long the ROM waits for a frame: once the line has stirred, once a verifier has spoken, and
 * after a change of rate. Bytes count too, or a chattering line would hold it here for good. */
enum {
    STIRRED_MS = 100,
    STIRRED_BYTES = 64,
    IDLE_MS = 30000,
    NEW_RATE_MS = 500,
    NEW_RATE_BYTES = 4096
};
#define IDLE_BYTES UINT32_C(65536)

enum {
    MOST_RETRIES = 10 /* or flash that has failed in one place would be worn out in all */
};

typedef struct visit {
    rasura_frame frame;
    rasura_mailbox mailbox;
    uint32_t baud;
    rasura_session session;
} visit;

static rasura_status check_slot(const rasura_device *device)
{
    return rasura_marks_after_check(device, rasura_install_check(device));
}

/* With no verifier to see to it, a slot that has changed gives way to the image before. A sagging
 * supply can fail a write and cause no reset, so a move is also tried again after each wait. */
static int may_start_unattended(const rasura_loader *loader, rasura_session *session)
{
    const rasura_status status = check_slot(loader->device);
    if (STAGES(loader) && status == RASURA_ERROR_NOT_FOUND && session->retries < MOST_RETRIES) {
        session->retries++;
        return rasura_update_retry(loader) == RASURA_OK;
    }
    return status == RASURA_OK || (STAGES(loader) && status == RASURA_ERROR_DIGEST &&
                                   rasura_update_fall_back(loader) == RASURA_OK);
}

static int takes_image(const rasura_session *session)
{
    return session->job == JOB_INSTALL || (RASURA_STAGES && session->job == JOB_STAGE);
}

static rasura_region landing(visit *self)
{
    rasura_session *session = &self->session;
    switch (session->job) {
    case JOB_ERASE:
        return rasura_erase_landing(&session->work.erasure);
    case JOB_INSTALL:
    case JOB_APPROVE:
    case JOB_STAGE:
        return *LOADER_OF(session)->ram;
    default:
        return rasura_mailbox_landing(&self->mailbox);
    }
}

static int await_frame(visit *self, uint16_t first_ms, uint16_t later_ms, uint32_t most_bytes)
{
    const rasura_port *port = LOADER_OF(&self->session)->device->port;
    const rasura_region body = landing(self);
    for (uint16_t silence_ms = first_ms; most_bytes--; silence_ms = later_ms) {
        int byte = port->receive(port->context, silence_ms);
        if (byte < 0) {
            break;
        }
        /* A downlink that was on its way when the device was reset is no knock. */
        if (rasura_frame_feed(&self->frame, (uint8_t)byte, body) &&
            self->frame.operation != RASURA_OP_PACKET) {
            return 1;
        }
    }
    return 0;
}

/* Takes fill or image, and says how far the stream has come. */
static rasura_status stream(visit *self, uint32_t *reached)
{
    const rasura_frame *frame = &self->frame;
    rasura_session *session = &self->session;
    const rasura_region *ram = LOADER_OF(session)->ram;
    rasura_status status = RASURA_ERROR_STATE;
    if (session->job == JOB_ERASE) {
        status = rasura_erase_fill(&session->work.erasure, frame->value, frame->length);
        *reached = session->work.erasure.filled;
    } else if (takes_image(session) && frame->length <= ram->length) {
        status =
            rasura_install_write(&session->work.install, frame->value, ram->start, frame->length);
        *reached = session->work.install.written;
    }
    return status;
}

/* A repeat finds no job, and so gets the outcome of the first. */
static rasura_status finish(visit *self)
{
    rasura_mailbox *mailbox = &self->mailbox;
    rasura_session *session = &self->session;
    if (session->job == JOB_ERASE) {
        rasura_erasure *erasure = &session->work.erasure;
        rasura_mailbox_post(mailbox,
                            rasura_erase_finish(erasure, self->frame.length, &mailbox->message));
        session->proved = mailbox->outcome == RASURA_OK &&
                          erasure->request.memories == (RASURA_ERASE_FLASH | RASURA_ERASE_RAM);
        if (session->proved) { /* if this fails, evidence goes on showing the mark */
            RASURA_IGNORE(rasura_state_mark(LOADER_OF(session)->device, RASURA_MARK_TAMPERED, 0));
        }
    } else if (session->job == JOB_INSTALL) {
        rasura_mailbox_post(mailbox, rasura_install_finish(&session->work.install));
    } else if (RASURA_STAGES && session->job == JOB_STAGE) {
        rasura_mailbox_post(mailbox, rasura_update_finish(session));
    }
    session->job = JOB_NONE;
    return mailbox->answered ? mailbox->outcome : RASURA_ERROR_STATE;
}

static int can_move_to(const rasura_loader *loader, uint32_t baud)
{
    return baud == loader->baud ||
           (baud > loader->baud && baud <= loader->max_baud && loader->has_baud(baud));
}

/* Acts on the frame that has just arrived, and answers it. Returns the status of a BOOT or BAUD.
 * Inlined, it would spill into a frame that must leave room for an erasure. */
RASURA_NOINLINE static rasura_status serve(visit *self)
{
    const rasura_frame *frame = &self->frame;
    rasura_session *session = &self->session;
    const rasura_device *device = LOADER_OF(session)->device;
    const uint8_t *cell = NULL;
    uint32_t reached = 0;
    rasura_status status;
    switch (frame->operation) {
    case RASURA_OP_STREAM:
        status = stream(self, &reached);
        break;
    case RASURA_OP_PROBE:
        if (session->job == JOB_ERASE) {
            cell = rasura_erase_cell(&session->work.erasure, frame->value);
        }
        status = cell ? RASURA_OK : RASURA_ERROR_STATE;
        break;
    case RASURA_OP_FINISH:
        status = finish(self);
        break;
    case RASURA_OP_BOOT:
        status = check_slot(device);
        break;
    case RASURA_OP_BAUD:
        status =
            can_move_to(LOADER_OF(session), frame->value) ? RASURA_OK : RASURA_ERROR_UNSUPPORTED;
        break;
    default:
        if (frame->operation == RASURA_OP_BEGIN) {
            session->job = JOB_NONE;
        }
        rasura_mailbox_serve(&self->mailbox, device->port, frame, rasura_session_answer, session);
        return RASURA_OK;
    }
    rasura_frame_answer(device->port, frame, status, reached, cell, cell ? RASURA_CELL_BYTES : 0);
    return status;
}

static void move_to(visit *self, uint32_t baud)
{
    const rasura_loader *loader = LOADER_OF(&self->session);
    if (loader->max_baud > loader->baud && self->baud != baud) {
        self->baud = baud;
        loader->set_baud(baud);
    }
}

/* Takes the signature of the statement in the mailbox, up to the first frame that is no part of it,
 * and returns whether there was one. Not inlined, since an erasure has no room for these locals. */
RASURA_NOINLINE static int hear_signature(visit *self)
{
    rasura_session *session = &self->session;
    const rasura_frame *frame = &self->frame;
    const rasura_device *device = LOADER_OF(session)->device;
    const rasura_region *ram = LOADER_OF(session)->ram;
    const size_t length = session->work.statement_bytes;
    uint8_t statement[sizeof(rasura_package)];
    rasura_state state;
    rasura_slhdsa check;
    uint32_t reached = 0;
    int heard;
    rasura_copy(statement, ram->start + sizeof(rasura_tag), length);
    rasura_state_read(&state, device);
    rasura_slhdsa_init(&check, state.release_key, statement, length);
    while ((heard = await_frame(self, IDLE_MS, IDLE_MS, IDLE_BYTES)) != 0) {
        if (frame->operation == RASURA_OP_GET) { /* the answer to APPROVE was lost */
            rasura_mailbox_serve(&self->mailbox, device->port, frame, rasura_session_answer,
                                 session);
        } else if (frame->operation == RASURA_OP_STREAM) {
            if (frame->value == reached && frame->length <= ram->length) {
                rasura_slhdsa_update(&check, ram->start, frame->length);
                reached += (uint32_t)frame->length;
            }
            rasura_frame_answer(device->port, frame, RASURA_OK, reached, NULL, 0);
        } else {
            break;
        }
    }
    const rasura_status status = rasura_slhdsa_final(&check);
    if (status == RASURA_OK) {
        rasura_sha256_hash(session->authority.held.approved, statement, length);
    }
    rasura_mailbox_post(&self->mailbox, status);
    session->job = JOB_NONE;
    return heard;
}

/* Serves frames until one starts the slot, or the verifier has gone and the slot may run. */
static void attend(visit *self, int heard)
{
    const rasura_loader *loader = LOADER_OF(&self->session);
    for (;;) {
        const int operation = heard && serve(self) == RASURA_OK ? self->frame.operation : 0;
        if (operation == RASURA_OP_BOOT) {
            return;
        }
        if (operation == RASURA_OP_BAUD) {
            move_to(self, self->frame.value);
            heard = await_frame(self, NEW_RATE_MS, NEW_RATE_MS, NEW_RATE_BYTES);
            if (!heard) {
                move_to(self, loader->baud);
            }
            continue;
        }
        heard = self->session.job == JOB_APPROVE ? hear_signature(self)
                                                 : await_frame(self, IDLE_MS, IDLE_MS, IDLE_BYTES);
        if (!heard) {
            move_to(self, loader->baud);
            if (may_start_unattended(loader, &self->session)) {
                return;
            }
        }
    }
}

static void receive_visit(const rasura_loader *loader, uint16_t listen_ms)
{
    visit self;
    rasura_wipe(&self, sizeof self);
    self.session.loader = BOUND(loader, NULL);
    self.baud = loader->baud;
    self.mailbox.listener = RASURA_LISTENER_ROM;
    self.mailbox.message.bytes = loader->ram->start;
    self.mailbox.message.capacity = smaller(loader->ram->length, UINT16_MAX);

    /* A knock has no body, so RAM that an application keeps over a reset is left alone. */
    self.mailbox.answered = 1;
    self.mailbox.outcome = RASURA_ERROR_STATE;
    int heard = listen_ms && await_frame(&self, listen_ms, STIRRED_MS, STIRRED_BYTES);
    if (!heard && may_start_unattended(loader, &self.session)) {
        /* The UART has listened all through the hash, at no cost in time. */
        heard = listen_ms && await_frame(&self, 0, STIRRED_MS, STIRRED_BYTES);
        if (!heard) {
            return;
        }
    }
    rasura_session_open(&self.session, loader, RASURA_LISTENER_ROM);
    attend(&self, heard);
    move_to(&self, loader->baud);
    rasura_loader_wipe_ram(loader);
}

void rasura_loader_boot(const rasura_loader *loader, uint16_t listen_ms)
{
    if (STAGES(loader)) {
        RASURA_IGNORE(rasura_update_obey(loader)); /* evidence tells what came of it */
    }
    receive_visit(loader, listen_ms);
    if (STAGES(loader)) {
        rasura_update_before_start(loader);
    }
}
