/* Lets a running application be attested without a reset, and updated if its board has `staging`.
 * The agent needs no trust: a false one can withhold an answer or an update, but can forge neither.
 *
 * Call nothing here from an interrupt handler, and use one rasura_agent from one task. The agent
 * has no timer and never speaks first, so the device may sleep for as long as it likes. */
#ifndef RASURA_AGENT_H
#define RASURA_AGENT_H

#include "board.h"
#include "rasura/updater.h"

#ifdef __cplusplus
extern "C" {
#endif

enum {
    /* Holds any request to this board's agent, and any reply; or a reply and then a piece. */
    RASURA_AGENT_MESSAGE_BYTES = BOARD_HAS_CALLABLE_ROM
        ? RASURA_MAILBOX_BYTES
        : (BOARD_STAGING_LENGTH ? RASURA_PIECE_MAX_BYTES + 48 : 128)
};

typedef struct rasura_agent {
    const rasura_port *port;
    rasura_region packets; /* where sealed packets land; nowhere, unless you set it */
    rasura_frame frame;
    rasura_mailbox mailbox;
#if BOARD_STAGING_LENGTH
    rasura_updater updater; /* for rasura_updater_reject and `withholds_confirmation` */
    rasura_updater_config places;
#endif
    uint8_t bytes[RASURA_AGENT_MESSAGE_BYTES];
} rasura_agent;

/* `port` needs `send`, and its flash too if the device is to take updates. */
void rasura_agent_init(rasura_agent *agent, const rasura_port *port);

/* Takes one byte from the line. The byte that ends a request is answered before this returns.
 * Returns the length of the sealed packet that this byte completes in `packets`, or else 0. */
size_t rasura_agent_feed(rasura_agent *agent, uint8_t byte);

/* For a transport that carries whole messages: replaces a request from outside with its reply. It
 * refuses those whose replies hold keys. Send a refusal's status in place of a reply. */
RASURA_MUST_CHECK rasura_status rasura_agent_handle(rasura_agent *agent, rasura_message *message);

/* The same for the application's own requests, so never give it what came from outside.
 *
 * A callable ROM masks interrupts for at most 64,000 instructions at a time, and lets them in
 * between. Whoever calls it meanwhile, from a handler or another task, gets RASURA_ERROR_BUSY; so
 * never delete a task that is in here. Mask interrupts yourself to keep a call whole. */
RASURA_MUST_CHECK rasura_status rasura_rom_call(rasura_message *message);

/* Tells the agent how much time has passed. On a board with `staging`, call it every few seconds at
 * least. It feeds the watchdog that the ROM arms for a trial, which most chips cannot stop
 * afterwards, with `board_feed_watchdog` of drivers.h. At a trial's deadline it restarts. */
void rasura_agent_tick(rasura_agent *agent, uint32_t milliseconds);

/* Whether a new boot is called for: by an update, or behind a latch by the verifier or by a link
 * that has used up its epochs. Until then the device goes on as it is, but its verdict may lapse.
 */
int rasura_agent_wants_restart(const rasura_agent *agent);

/* Resets a Cortex-M, at a moment that suits you. Let the line's last bytes leave first. */
void rasura_agent_restart(void);

#ifdef __cplusplus
}
#endif

#endif
