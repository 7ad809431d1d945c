/* Which kinds of device this build serves. A ROM is built with RASURA_LATCHED and RASURA_ISOLATED
 * as 1 or 0, and so holds no code of another kind. Without them, the library serves all. */
#ifndef RASURA_ISOLATION_H
#define RASURA_ISOLATION_H

#include "rasura/device.h"
#include "rasura/puf.h"

#ifdef RASURA_LATCHED
#define SERVES_LATCH RASURA_LATCHED
#define SERVES_CALLS (!RASURA_LATCHED)
#else
#define SERVES_LATCH 1
#define SERVES_CALLS 1
#endif

static inline int has_puf(const rasura_device *device)
{
#ifdef RASURA_ISOLATED
    (void)device;
    return SERVES_CALLS && RASURA_ISOLATED;
#else
    return SERVES_CALLS && device->puf.length >= RASURA_PUF_SRAM_BYTES;
#endif
}

/* Whether the board keeps a secret and the journal from applications. */
static inline int is_isolated(const rasura_device *device)
{
#ifdef RASURA_ISOLATED
    (void)device;
    return RASURA_ISOLATED;
#else
    return has_puf(device) || (SERVES_LATCH && device->factory_id);
#endif
}

#endif
