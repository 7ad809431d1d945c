/* How the agent keeps a package and its order in staging. The first sector holds, each from the
 * start of a unit:
 *
 *     the order | the ticket | marks
 *
 * The ticket names the transfer. Each mark is one unit, written once another equal share of the
 * package is in flash, so even a torn one is true. */
#ifndef RASURA_UPDATE_TRANSFER_H
#define RASURA_UPDATE_TRANSFER_H

#include "rasura/updater.h"

typedef struct rasura_ticket {
    uint8_t size[4];
    uint8_t digest[RASURA_DIGEST_BYTES];
    uint8_t order_count[4]; /* the ROM raises it before it changes staging */
} rasura_ticket;

/* Goes on with this transfer from where it is known to have come, or begins it. */
RASURA_MUST_CHECK rasura_status rasura_transfer_open(rasura_updater *updater,
                                                     const rasura_ticket *ticket);

RASURA_MUST_CHECK rasura_status rasura_transfer_erase_ahead(rasura_updater *updater,
                                                            unsigned most_sectors);

/* Stores the order for a whole transfer. If that does not hash as its ticket says, this begins it
 * again and returns DIGEST. */
RASURA_MUST_CHECK rasura_status rasura_transfer_close(rasura_updater *updater,
                                                      const rasura_staged_order *order);

/* Drops any transfer and order, and stores these bytes in the order's place. */
RASURA_MUST_CHECK rasura_status rasura_transfer_replace(rasura_updater *updater, const void *bytes,
                                                        size_t length);

#endif
