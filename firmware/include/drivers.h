/* What a folder under firmware/drivers provides, to the ROM and to applications alike.
 * Drivers keep no state in RAM: the ROM has none to give them. */
#ifndef RASURA_DRIVERS_H
#define RASURA_DRIVERS_H

#include "rasura/attest.h"
#include "rasura/port.h"

#ifdef __cplusplus
extern "C" {
#endif

extern const rasura_port board_port;

/* Starts the line and the timer. Flash and the random source need no start. */
void board_start(void);

/* Stops them again, so that an application finds them much as a reset leaves them. */
void board_stop(void);

/* With TrustZone only: lets the non-secure world use the line and the timer, and call the ROM. */
void board_partition(void);

/* The rest of the ROM's needs. Each has a default, for a chip that lacks the thing. */

/* Powers every bank of RAM. It is called before there is a stack, so write it in assembly: it may
 * change r0 to r3 and ip, and nothing else. */
void board_power_ram(void);

/* Feeds any watchdog that runs. The ROM calls it while it computes; the port's own callbacks must
 * do so while they wait. On a board with `staging` the agent calls it too, and has no default. */
void board_feed_watchdog(void);

/* For an image on trial: starts a watchdog that runs in sleep too, with this period or the chip's
 * longest. One may be running already. The ROM calls it before `board_stop`, and never with 0. */
void board_arm_watchdog(uint32_t seconds);

/* Lets the last byte leave, and moves the line to another rate, up to BOARD_MAX_BAUD. */
void board_set_baud(uint32_t baud);

/* Whether `board_set_baud` can give this rate. */
int board_has_baud(uint32_t baud);

/* Writes what the maker put in this chip to tell it from all others, padded with zeros.
 * Only a latch needs this, and there it has no default. */
void board_factory_id(uint8_t out[16]);

/* Reads the settings that outlast a reset, and returns the rasura_exposure of each that is open. */
uint8_t board_exposure(void);

/* Sets the locks that hold until the next reset, and reads them back. It is the ROM's last call,
 * after `board_stop`; if it fails, the application is not started. */
RASURA_MUST_CHECK rasura_status board_lock(void);

/* Behind a latch that hides the ROM itself, this sets it from RAM, points VTOR at the slot, and
 * goes to lr. The stack is the application's by then, so write it in assembly, on r0 to r3 and ip.
 */
void board_leave(void);

/* On a Cortex-M whose flash raises an NMI, the handler by which `try_read` survives it. It belongs
 * in an application's vector table too. */
void board_nmi(void);

/* Sends text on the line. For applications. */
void board_print(const char *text);

#ifdef __cplusplus
}
#endif

#endif
