/* Frames and the mailbox under seeded junk, with every buffer allocated to its exact size. */
#include <stdlib.h>
#include <string.h>

#include "base/internal.h"
#include "rasura/wire.h"
#include "support/bench.h"
#include "support/check.h"

enum {
    END = 0xc0,
    ESCAPE = 0xdb,
    LONGEST = 96,
    CAPACITY = 200
};

typedef struct encoded {
    uint8_t bytes[2 * (LONGEST + 12) + 2];
    size_t length;
} encoded;

static bench board;

/* Random bytes, many of which need stuffing. */
static void awkward_bytes(uint8_t *out, size_t length)
{
    static const uint8_t special[] = {END, ESCAPE, 0xdc, 0xdd};
    seeded_bytes(out, length);
    for (size_t i = 0; i < length; i++) {
        out[i] = out[i] < 64 ? special[out[i] % 4] : out[i];
    }
}

static encoded encode(uint8_t operation, uint32_t value, const uint8_t *body, size_t length)
{
    uint8_t plain[LONGEST + 12] = {RASURA_FRAME_FORMAT, operation, 7};
    store_le32(plain + 4, value);
    memcpy(plain + 8, body, length);
    store_le32(plain + 8 + length, rasura_crc32(0, plain, 8 + length));
    encoded out = {{END}, 1};
    out.length += bench_stuff(out.bytes + out.length, plain, length + 12);
    out.bytes[out.length++] = END;
    return out;
}

/* Returns how many requests the bytes completed. */
static int feed(rasura_frame *frame, const uint8_t *bytes, size_t length, rasura_region landing)
{
    int completed = 0;
    for (size_t i = 0; i < length; i++) {
        completed += rasura_frame_feed(frame, bytes[i], landing);
    }
    return completed;
}

static void a_frame_is_found_after_any_junk_and_cut_to_its_landing(void)
{
    rasura_frame frame = {0};
    for (unsigned round = 0; round < 3000; round++) {
        uint8_t junk[300], body[LONGEST];
        size_t length = seeded_word() % LONGEST, room = 1 + seeded_word() % LONGEST;
        rasura_region landing = {malloc(room), room};
        uint32_t value = seeded_word();
        awkward_bytes(junk, sizeof junk);
        awkward_bytes(body, length);
        encoded request = encode(RASURA_OP_STREAM, value, body, length);

        CHECK(feed(&frame, junk, seeded_word() % sizeof junk, landing) == 0);
        CHECK(feed(&frame, request.bytes, request.length, landing) == 1);
        CHECK(frame.operation == RASURA_OP_STREAM && frame.sequence == 7);
        CHECK(frame.value == value && frame.length == length);
        CHECK(memcmp(landing.start, body, smaller(length, room)) == 0);
        free(landing.start);
    }
}

static void a_frame_that_lost_a_byte_or_is_an_echo_is_ignored(void)
{
    uint8_t body[40], room[40];
    rasura_region landing = {room, sizeof room};
    rasura_frame frame = {0};
    awkward_bytes(body, sizeof body);
    encoded request = encode(RASURA_OP_PUT, 0, body, sizeof body);
    for (size_t lost = 1; lost < request.length - 1; lost++) {
        CHECK(feed(&frame, request.bytes, lost, landing) == 0);
        CHECK(feed(&frame, request.bytes + lost + 1, request.length - lost - 1, landing) == 0);
    }
    encoded echo = encode(RASURA_OP_PUT | RASURA_FRAME_ANSWER, 0, body, sizeof body);
    CHECK(feed(&frame, echo.bytes, echo.length, landing) == 0);
}

/* What the mailbox should hold. */
typedef struct model {
    uint8_t bytes[CAPACITY];
    size_t length;
    int answered;
    rasura_status outcome;
    unsigned calls;
} model;

static rasura_status reply_with_junk(void *context, rasura_message *message)
{
    model *expected = context;
    CHECK(!expected->answered && message->length == expected->length);
    CHECK(memcmp(message->bytes, expected->bytes, message->length) == 0);
    message->length = seeded_word() % (CAPACITY + 1);
    awkward_bytes(message->bytes, message->length);
    memcpy(expected->bytes, message->bytes, message->length);
    expected->outcome = seeded_word() % 4 ? RASURA_OK : RASURA_ERROR_SIGNATURE;
    expected->length = expected->outcome == RASURA_OK ? message->length : 0;
    expected->answered = 1;
    expected->calls++;
    return expected->outcome;
}

static void check_fetched(const model *expected, uint32_t value)
{
    rasura_frame answer = {0};
    uint8_t body[CAPACITY];
    size_t offset = smaller(value & 0xffff, expected->length);
    size_t length = smaller(value >> 16, expected->length - offset);
    (void)feed(&answer, board.sent, board.sent_length - 1, (rasura_region){body, sizeof body});
    CHECK(answer.count == length + 12 && answer.crc == answer.last_four);
    CHECK(answer.header[3] == (uint8_t)-expected->outcome);
    CHECK(memcmp(body, expected->bytes + offset, length) == 0);
}

static void the_mailbox_acts_once_and_gives_out_only_the_reply(void)
{
    static const uint8_t operations[] = {RASURA_OP_BEGIN, RASURA_OP_PUT, RASURA_OP_PUT,
                                         RASURA_OP_PUT,   RASURA_OP_GET, RASURA_OP_BOOT};
    rasura_port port = bench_open(&board);
    rasura_mailbox mailbox = {.message = {malloc(CAPACITY), 0, CAPACITY},
                              .listener = RASURA_LISTENER_ROM};
    rasura_frame frame = {0};
    model expected = {0};
    for (unsigned round = 0; round < 20000; round++) {
        uint8_t body[LONGEST], operation = operations[seeded_word() % sizeof operations];
        size_t length = seeded_word() % LONGEST;
        const uint32_t values[] = {(uint32_t)expected.length, (uint32_t)expected.length,
                                   seeded_word() & 0x00ff00ff, seeded_word()};
        uint32_t value = values[seeded_word() % 4];
        awkward_bytes(body, length);
        encoded request = encode(operation, value, body, length);

        board.sent_length = 0;
        CHECK(feed(&frame, request.bytes, request.length, rasura_mailbox_landing(&mailbox)) == 1);
        rasura_mailbox_serve(&mailbox, &port, &frame, reply_with_junk, &expected);

        if (operation == RASURA_OP_BEGIN) {
            expected.length = 0;
            expected.answered = 0;
        } else if (operation == RASURA_OP_GET) {
            check_fetched(&expected, value);
        } else if (operation == RASURA_OP_PUT && !expected.answered && value == expected.length &&
                   length <= CAPACITY - value) {
            memcpy(expected.bytes + value, body, length);
            expected.length += length;
        }
        CHECK(mailbox.message.length == expected.length);
    }
    CHECK(expected.calls > 1000);
    free(mailbox.message.bytes);
}

int main(void)
{
    a_frame_is_found_after_any_junk_and_cut_to_its_landing();
    a_frame_that_lost_a_byte_or_is_an_echo_is_ignored();
    the_mailbox_acts_once_and_gives_out_only_the_reply();
    return 0;
}
