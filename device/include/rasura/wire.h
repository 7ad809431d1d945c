/* Frames on a serial line, and the mailbox that carries messages too long for one frame.
 * docs/formats.md gives the bytes. The host asks, the device answers, and every request
 * may be repeated without harm. */
#ifndef RASURA_WIRE_H
#define RASURA_WIRE_H

#include "rasura/port.h"

#ifdef __cplusplus
extern "C" {
#endif

enum {
    RASURA_FRAME_FORMAT = 1,
    RASURA_FRAME_HEADER_BYTES = 8,
    RASURA_FRAME_ANSWER = 0x80 /* set in the operation of a frame from the device */
};

typedef enum rasura_operation {
    RASURA_OP_BEGIN = 1,  /* empty the mailbox, and say who is listening */
    RASURA_OP_PUT = 2,    /* add to the request in the mailbox */
    RASURA_OP_GET = 3,    /* carry out that request, once, and fetch part of the reply */
    RASURA_OP_STREAM = 4, /* fill, or part of an image */
    RASURA_OP_PROBE = 5,  /* one timed round of an erasure */
    RASURA_OP_FINISH = 6, /* end the stream; the outcome goes to the mailbox */
    RASURA_OP_BOOT = 7,   /* leave the ROM */
    RASURA_OP_BAUD = 8,   /* move to another rate, once this is answered */
    RASURA_OP_PACKET = 16 /* a sealed packet; either side sends it unasked */
} rasura_operation;

/* A frame as it arrives. Zero it before first use. */
typedef struct rasura_frame {
    /* These hold once `rasura_frame_feed` has returned 1. */
    uint8_t operation;
    uint8_t sequence;
    uint32_t value;
    size_t length; /* of the body as sent, which may be more than was stored */

    /* Private. */
    uint8_t header[RASURA_FRAME_HEADER_BYTES];
    uint32_t crc;
    uint32_t last_four;
    size_t count;
    uint8_t escaped;
} rasura_frame;

/* Takes one byte from the line, and returns 1 if it completed an undamaged request.
 * The body goes straight to `landing`, before its CRC is known, so that no buffer is needed:
 * `landing` must hold nothing of value. What does not fit is dropped. */
RASURA_MUST_CHECK int rasura_frame_feed(rasura_frame *frame, uint8_t byte, rasura_region landing);

/* Sends the answer to `request`. */
void rasura_frame_answer(const rasura_port *port, const rasura_frame *request, rasura_status status,
                         uint32_t value, const uint8_t *body, size_t length);

/* A request, which a service replaces in place with its reply. */
typedef struct rasura_message {
    uint8_t *bytes;
    size_t length;
    size_t capacity;
} rasura_message;

typedef rasura_status rasura_handler(void *context, rasura_message *message);

typedef enum rasura_listener {
    RASURA_LISTENER_ROM = 1,
    RASURA_LISTENER_AGENT = 2
} rasura_listener;

/* Set `message.bytes`, `message.capacity` (below 64 KiB) and `listener`, and zero the rest. */
typedef struct rasura_mailbox {
    rasura_message message;
    rasura_listener listener;
    rasura_status outcome;
    uint8_t answered;
} rasura_mailbox;

/* Where the next frame's body may land. */
rasura_region rasura_mailbox_landing(const rasura_mailbox *mailbox);

/* Acts on a BEGIN, PUT or GET frame and answers it; refuses any other. */
void rasura_mailbox_serve(rasura_mailbox *mailbox, const rasura_port *port,
                          const rasura_frame *frame, rasura_handler *handler, void *context);

/* Marks `message` as a reply, ready to be fetched. A refusal has no body. */
void rasura_mailbox_post(rasura_mailbox *mailbox, rasura_status outcome);

#ifdef __cplusplus
}
#endif

#endif
