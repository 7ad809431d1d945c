/* A thermostat on FreeRTOS. This file holds all that it has of Rasura: one task, below the control
 * task, answers the verifier, takes updates, seals a reading each second and obeys the command
 * "target=NN". */
#include "drivers.h"
#include "rasura/bytes.h"
#include "telemetry.h"
#include "thermostat.h"

enum {
    AGENT_PRIORITY = 1,
    CONTROL_PRIORITY = 2,
    AGENT_STACK_WORDS = 512,
    CONTROL_STACK_WORDS = 160,
    REPORT_EVERY = configTICK_RATE_HZ
};

static rasura_port port;
static rasura_agent agent;
static rasura_telemetry telemetry;

static void print(const char *text)
{
    while (*text) {
        line_send(NULL, (uint8_t)*text++);
    }
}

static void obey(const uint8_t *command, size_t length)
{
    static const char name[] = "target=";
    const size_t name_length = sizeof name - 1;
    if (length == name_length + 2 && rasura_equal(command, name, name_length)) {
        const unsigned tens = command[length - 2] - (unsigned)'0';
        const unsigned ones = command[length - 1] - (unsigned)'0';
        if (tens <= 9 && ones <= 9) {
            control_aim_at((float)(10 * tens + ones));
        }
    }
}

static char *append(char *end, const char *name, uint32_t value)
{
    while (*name) {
        *end++ = *name++;
    }
    uint32_t unit = 1;
    while (value / unit >= 10) {
        unit *= 10;
    }
    for (; unit; unit /= 10) {
        *end++ = (char)('0' + value / unit % 10);
    }
    *end = '\0';
    return end;
}

/* The log shows the reading too, so that it can be watched without a gateway. */
static void report(void)
{
    const control_report status = control_status();
    char text[80];
    char *end = append(text, "celsius=", (uint32_t)(status.celsius + 0.5F));
    end = append(end, " periods=", status.periods);
    end = append(end, " missed=", status.missed);
    end = append(end, " worst_us=", status.worst_us);
    print(text);
    print("\r\n");
    if (rasura_telemetry_send(&telemetry, text, (size_t)(end - text)) != RASURA_OK) {
        print("no link key\r\n");
    }
}

static void agent_task(void *unused)
{
    static StaticTask_t control;
    static StackType_t stack[CONTROL_STACK_WORDS];
    (void)unused;
    line_start();
#if BOARD_STAGING_LENGTH
    port = board_port; /* for its flash */
#endif
    port.send = line_send;
    rasura_agent_init(&agent, &port);
    rasura_telemetry_init(&telemetry, &agent, obey);
    /* The first reading opens the link. A callable ROM notes that in flash, which stalls the CPU.
     */
    report();
    xTaskCreateStatic(control_task, "control", CONTROL_STACK_WORDS, NULL, CONTROL_PRIORITY, stack,
                      &control);
    for (TickType_t reported = xTaskGetTickCount();;) {
        const TickType_t waited = xTaskGetTickCount() - reported;
        if (waited >= REPORT_EVERY) {
            reported += waited;
            rasura_agent_tick(&agent, pdTICKS_TO_MS(waited));
            report();
            continue;
        }
        const int byte = line_receive(REPORT_EVERY - waited);
        if (byte >= 0) {
            rasura_telemetry_feed(&telemetry, (uint8_t)byte);
        }
        if (rasura_agent_wants_restart(&agent)) {
            rasura_agent_restart(); /* a real one would first wait for a safe moment */
        }
    }
}

int main(void)
{
    static StaticTask_t task;
    static StackType_t stack[AGENT_STACK_WORDS];
    xTaskCreateStatic(agent_task, "agent", AGENT_STACK_WORDS, NULL, AGENT_PRIORITY, stack, &task);
    vTaskStartScheduler();
    return 1;
}
