/* An application that logs a line and sends a sealed reading after each quiet second, obeys the
 * sealed command "level=N", answers the verifier and takes updates, all on one wire. */
#include "board.h"
#include "drivers.h"
#include "line.h"
#include "rasura/bytes.h"
#include "telemetry.h"

enum {
    HAS_ROOM_FOR_LINK = BOARD_SLOT_LENGTH >= 16384,
    TAKES_UPDATES = BOARD_STAGING_LENGTH != 0,
    MAY_RESTART = TAKES_UPDATES || !BOARD_HAS_CALLABLE_ROM,
    MOST_DIGITS = 9,
    REPORT_MS = 1000,
    /* A moment's silence lets the verifier fetch a reply again, if the first was lost. */
    MOMENT_MS = 20,
    BYTES_A_MILLISECOND = BOARD_BAUD / 10000 + 1
};

/* rasura.toolchain.sample changes the last letter in the file, to make a release that fails. */
static const volatile char flaw[] = "sample flaw: -";
#define HAS_FLAW(letter) (TAKES_UPDATES && flaw[sizeof flaw - 2] == (letter))

static rasura_agent agent;
static rasura_telemetry telemetry;
static uint32_t count;
static uint32_t level;

static void print(const char *text)
{
    while (*text) {
        line_send(NULL, (uint8_t)*text++);
    }
}

static void obey(const uint8_t *command, size_t length)
{
    static const char prefix[] = "level=";
    size_t at = sizeof prefix - 1;
    if (length <= at || length > at + MOST_DIGITS || !rasura_equal(command, prefix, at)) {
        return;
    }
    uint32_t value = 0;
    for (; at < length; at++) {
        if (command[at] < '0' || command[at] > '9') {
            return;
        }
        value = value * 10 + (uint32_t)(command[at] - '0');
    }
    level = value;
}

/* Writes `name` and `value` so that they end at `end`, and returns where they start. */
static char *prepend(char *end, const char *name, size_t name_length, uint32_t value)
{
    do {
        *--end = (char)('0' + value % 10);
        value /= 10;
    } while (value);
    rasura_copy(end - name_length, name, name_length);
    return end - name_length;
}

static rasura_status report(void)
{
    if (telemetry.waiting) {
        return rasura_telemetry_repeat(&telemetry);
    }
    if (count) {
        print("sample: stored\r\n");
    }
    char text[40];
    char *end = text + sizeof text;
    char *start = prepend(prepend(end, " level=", 7, level), "count=", 6, ++count);
    return rasura_telemetry_send(&telemetry, start, (size_t)(end - start));
}

static void hear(uint8_t byte)
{
    if (HAS_FLAW('d')) {
        return;
    }
    if (HAS_ROOM_FOR_LINK) {
        rasura_telemetry_feed(&telemetry, byte);
    } else {
        (void)rasura_agent_feed(&agent, byte);
    }
}

static int deadline_is_running(void)
{
#if BOARD_STAGING_LENGTH
    return rasura_updater_on_trial(&agent.updater);
#else
    return 0;
#endif
}

/* Serves the line until it has been quiet for a second. The port has no clock, so time is told by
 * silences and by bytes; a silence that a byte ends is lost, which is why a trial's are short. */
static void serve(void)
{
    unsigned bytes = 0;
    for (uint32_t quiet_ms = 0; quiet_ms < REPORT_MS;) {
        const int restarting = MAY_RESTART && rasura_agent_wants_restart(&agent);
        const uint16_t patience = restarting || deadline_is_running() ? MOMENT_MS : REPORT_MS;
        const int byte = line_receive(patience);
        if (byte >= 0) {
            quiet_ms = 0;
            hear((uint8_t)byte);
            if (TAKES_UPDATES && ++bytes == BYTES_A_MILLISECOND) {
                bytes = 0;
                rasura_agent_tick(&agent, 1);
            }
        } else if (restarting) {
            rasura_agent_restart();
        } else {
            quiet_ms += patience;
            rasura_agent_tick(&agent, patience);
        }
    }
}

int main(void)
{
    rasura_agent_init(&agent, line_start());
    if (HAS_ROOM_FOR_LINK) {
        rasura_telemetry_init(&telemetry, &agent, obey);
    }
    print("sample: started\r\n");
    if (HAS_FLAW('c')) {
        __builtin_trap();
    }
    while (HAS_FLAW('h')) {
        (void)line_receive(REPORT_MS);
    }
    for (;;) {
        serve();
        print("sample: alive\r\n");
        if (HAS_ROOM_FOR_LINK && report() != RASURA_OK) {
            print("sample: no link key\r\n");
        }
    }
}
