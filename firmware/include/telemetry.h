/* Sealed readings and commands on the agent's line, under the key that the ROM releases.
 * One reading is in flight at a time, and is repeated until the gateway has stored it.
 * Make all these calls from the agent's task. */
#ifndef RASURA_TELEMETRY_H
#define RASURA_TELEMETRY_H

#include "agent.h"
#include "rasura/link.h"
#include "rasura/messages.h"

#ifdef __cplusplus
extern "C" {
#endif

enum {
    RASURA_TELEMETRY_MAX_READING = 128
};

/* Carries out an authentic command. If the device restarts before its receipt reaches the gateway,
 * the command comes again, so make it harmless to repeat. */
typedef void rasura_obey(const uint8_t *command, size_t length);

typedef struct rasura_telemetry {
    /* Whether the last reading has yet to be acknowledged. */
    uint8_t waiting;

    /* Private. */
    rasura_agent *agent;
    rasura_obey *obey;
    rasura_link link;
    rasura_link_grant grant;
    uint32_t sequence; /* of `sealed`, or 0 if that is not sealed in this epoch */
    size_t length;
    uint8_t reading[RASURA_TELEMETRY_MAX_READING];
    uint8_t sealed[RASURA_TELEMETRY_MAX_READING + RASURA_LINK_OVERHEAD];
    uint8_t inbox[RASURA_LINK_MAX_DATA + RASURA_LINK_DOWNLINK_OVERHEAD];
} rasura_telemetry;

/* Call this after every reset and every resumed checkpoint. The ROM is not asked until the first
 * reading is sent. */
void rasura_telemetry_init(rasura_telemetry *telemetry, rasura_agent *agent, rasura_obey *obey);

/* Use this in place of `rasura_agent_feed`. */
void rasura_telemetry_feed(rasura_telemetry *telemetry, uint8_t byte);

/* Sends a reading, in place of any that is still waiting. It fails if the ROM withholds the key. */
RASURA_MUST_CHECK rasura_status rasura_telemetry_send(rasura_telemetry *telemetry, const void *data,
                                                      size_t length);

/* Sends the waiting reading again, if there is one. */
RASURA_MUST_CHECK rasura_status rasura_telemetry_repeat(rasura_telemetry *telemetry);

#ifdef __cplusplus
}
#endif

#endif
