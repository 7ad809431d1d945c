/* Which signature suites this build holds. -DRASURA_WITH_XMSS=1 adds that one. Without it, a ROM
 * that stages updates takes no signed orders, unless it is built with
 * -DRASURA_WITH_SIGNED_ORDERS=1. */
#ifndef RASURA_SUITES_H
#define RASURA_SUITES_H

#include "rasura/device.h"

#ifndef RASURA_WITH_XMSS
#ifdef RASURA_ROM_FULL
#define RASURA_WITH_XMSS 1
#else
#define RASURA_WITH_XMSS 0
#endif
#endif

#ifndef RASURA_WITH_SIGNED_ORDERS
#if defined(RASURA_STAGES) && RASURA_STAGES && !RASURA_WITH_XMSS
#define RASURA_WITH_SIGNED_ORDERS 0
#else
#define RASURA_WITH_SIGNED_ORDERS 1
#endif
#endif

/* One bit for each, as a hello reports them. */
#define RASURA_SUITES (1 << RASURA_SUITE_LMS | RASURA_WITH_XMSS << RASURA_SUITE_XMSS)

static inline int has_mac_orders(const rasura_identity *identity)
{
    return !RASURA_WITH_SIGNED_ORDERS || (identity->options & RASURA_OPTION_MAC_ORDERS);
}

static inline int uses_xmss(const rasura_identity *identity)
{
    return RASURA_WITH_XMSS && identity->suite == RASURA_SUITE_XMSS;
}

#endif
