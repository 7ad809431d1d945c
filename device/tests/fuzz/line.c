/* What arrives on a line or by radio before anything has been authenticated. */
#include <stdlib.h>
#include <string.h>

#include "../support/bench.h"
#include "fuzz.h"
#include "link/packet.h"
#include "rasura/ascon.h"
#include "rasura/hmac.h"
#include "rasura/wire.h"

enum {
    END = 0xc0,
    MOST_BODY = 80,
    MAILBOX_BYTES = 100,
    ADDRESS = 7
};

static bench board;

static rasura_status count_call(void *calls, rasura_message *message)
{
    ++*(unsigned *)calls;
    return message->length % 2 ? RASURA_ERROR_MALFORMED : RASURA_OK;
}

/* Sends one request, perhaps damaged. Whatever gets through must be what was sent. */
static int deliver(tape *from, rasura_frame *frame, rasura_mailbox *mailbox)
{
    uint8_t plain[RASURA_FRAME_HEADER_BYTES + MOST_BODY + 4] = {RASURA_FRAME_FORMAT};
    uint8_t line[2 * sizeof plain], held[MAILBOX_BYTES];
    const size_t body = tape_below(from, MOST_BODY), length = RASURA_FRAME_HEADER_BYTES + body;
    plain[1] = (uint8_t)(RASURA_OP_BEGIN + tape_below(from, 4));
    store_le32(plain + 4, (uint32_t)mailbox->message.length);
    seeded_bytes(plain + RASURA_FRAME_HEADER_BYTES, body);
    (void)tape_edit(from, plain, length);
    store_le32(plain + length, rasura_crc32(0, plain, length));
    const mutant sent = tape_mutant(from, line, bench_stuff(line, plain, length + 4));

    const rasura_region landing = rasura_mailbox_landing(mailbox);
    int arrived = 0;
    memcpy(held, mailbox->message.bytes, mailbox->message.length);
    for (size_t i = 0; i <= sent.length && !arrived; i++) {
        arrived = rasura_frame_feed(frame, i < sent.length ? sent.bytes[i] : END, landing);
    }
    free(sent.bytes);
    const int is_request = plain[0] == RASURA_FRAME_FORMAT && plain[1] < RASURA_FRAME_ANSWER;
    CHECK(sent.differs || arrived == is_request);
    CHECK(memcmp(held, mailbox->message.bytes, mailbox->message.length) == 0);
    if (arrived) {
        CHECK(frame->operation == plain[1] && frame->value == load_le32(plain + 4));
        CHECK(frame->length == body && memcmp(landing.start, plain + RASURA_FRAME_HEADER_BYTES,
                                              smaller(body, landing.length)) == 0);
    }
    return arrived;
}

int fuzz_frames(tape *from)
{
    const rasura_port port = bench_open(&board);
    rasura_mailbox mailbox = {.message = {malloc(MAILBOX_BYTES), 0, MAILBOX_BYTES},
                              .listener = RASURA_LISTENER_ROM};
    rasura_frame frame = {0};
    unsigned calls = 0;
    int arrived = 0;
    for (size_t left = 1 + tape_below(from, 12); left; left--) {
        arrived = deliver(from, &frame, &mailbox);
        if (arrived) {
            calls = frame.operation == RASURA_OP_BEGIN ? 0 : calls;
            board.sent_length = 0;
            rasura_mailbox_serve(&mailbox, &port, &frame, count_call, &calls);
            CHECK(board.sent_length && calls <= 1 && mailbox.message.length <= MAILBOX_BYTES);
        }
    }
    free(mailbox.message.bytes);
    return arrived;
}

/* Tags a downlink as the gateway would. The hash suite's data is taken as already encrypted. */
static void seal(uint8_t *packet, size_t length, const uint8_t key[32], int with_hash)
{
    uint8_t nonce[NONCE_BYTES], tag[RASURA_HMAC_BYTES];
    uint8_t *data = packet + DOWNLINK_HEADER_BYTES;
    memcpy(nonce, packet + 3, sizeof nonce);
    nonce[0] = packet[0];
    if (!with_hash) {
        rasura_ascon_encrypt(data, data, length, key, nonce, NULL, 0);
        return;
    }
    rasura_hmac mac;
    rasura_hmac_init(&mac, key + 16, 16);
    rasura_hmac_update(&mac, nonce, sizeof nonce);
    rasura_hmac_update(&mac, packet, DOWNLINK_HEADER_BYTES + length);
    rasura_hmac_final(&mac, tag);
    memcpy(data + length, tag, TAG_BYTES);
}

int fuzz_link(tape *from)
{
    static const uint8_t key[32] = {1};
    const rasura_port port = bench_open(&board);
    const rasura_journal journal = {&port, bench_pages(&board, 0, 2)};
    const int with_hash = tape_byte(from) & 1;
    rasura_link link;
    rasura_status status = RASURA_OK;
    CHECK((with_hash ? rasura_link_init_hash : rasura_link_init)(&link, key, ADDRESS, &journal) ==
          RASURA_OK);
    for (size_t left = 1 + tape_below(from, 6); left; left--) {
        uint8_t packet[RASURA_LINK_DOWNLINK_OVERHEAD + MOST_BODY] = {0};
        const uint32_t type = TYPE_COMMAND + (uint32_t)tape_below(from, 3);
        const size_t length = (8 + tape_below(from, MOST_BODY)) % MOST_BODY;
        store_le32(packet, ADDRESS << 8 | type);
        store_le32(packet + AT_EPOCH, link.epoch);
        store_le32(packet + AT_SEQUENCE, 1 + (uint32_t)tape_below(from, 4));
        (void)tape_edit(from, packet, DOWNLINK_HEADER_BYTES + length);
        seal(packet, length, key, with_hash);

        const mutant got = tape_mutant(from, packet, RASURA_LINK_DOWNLINK_OVERHEAD + length);
        const rasura_link before = link;
        rasura_link_message message;
        status = rasura_link_open(&link, &message, got.bytes, got.length);
        if (status == RASURA_OK) {
            CHECK(!got.differs && message.length == length);
            CHECK(load_le32(packet) >> 8 == ADDRESS && load_le32(packet + AT_EPOCH) == link.epoch);
            CHECK(message.event != RASURA_LINK_COMMAND || link.last_command > before.last_command);
        } else {
            CHECK(message.length == 0 && link.last_command == before.last_command &&
                  link.last_acknowledgement == before.last_acknowledgement);
        }
        size_t reply_length;
        CHECK(!rasura_link_acknowledges(&message, tape_byte(from)) || status == RASURA_OK);
        CHECK(rasura_link_reply(&link, packet, &reply_length, &message, &journal) == RASURA_OK);
        CHECK(!got.differs || (reply_length == 0 && link.epoch == before.epoch));
        free(got.bytes);
    }
    return status == RASURA_OK;
}
