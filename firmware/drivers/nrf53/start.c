/* What only the secure world can do for this chip, first thing after a reset. */
#include "drivers.h"

#include "board.h"
#include "registers.h"

#ifdef RASURA_SECURE_WORLD

enum {
    TRIMS = 32,
    PIN_FOR_PERIPHERAL = 3 << 28 | 2, /* with its input buffer off */
    PROTECTED = 0
};

/* As nrfx does, in system_nrf5340_application.c. The SVD names none of these registers. */
static void trim(void)
{
    static const uint32_t erratum_160[][2] = {
        {0x5000470c, 0x7e}, {0x5000493c, 0x7e}, {0x50002118, 0x7f},
        {0x50039e04, 0},    {0x50039e08, 0},    {0x50101110, 0},
        {0x50002124, 0},    {0x5000212c, 0},    {0x502012a0, 0},
    };
    for (unsigned n = 0; n < TRIMS && FICR_TRIMCNF_ADDR(n) != UINT32_MAX; n++) {
        REGISTER(FICR_TRIMCNF_ADDR(n)) = FICR_TRIMCNF_DATA(n);
    }
    for (size_t i = 0; i < sizeof erratum_160 / sizeof *erratum_160; i++) {
        REGISTER(erratum_160[i][0]) = erratum_160[i][1];
    }
}

/* A debug port opens only if both the UICR and the firmware hold its key. Here the firmware follows
 * the UICR, and then can say nothing else until a reset (nrfx, system_nrf53_approtect.h). */
static void settle_debug_ports(void)
{
    CTRLAP_APPROTECT_DISABLE = UICR_APPROTECT;
    CTRLAP_SECUREAPPROTECT_DISABLE = UICR_SECUREAPPROTECT;
    CTRLAP_APPROTECT_LOCK = 1;
    CTRLAP_SECUREAPPROTECT_LOCK = 1;
}

/* Everything stays secure, as a reset leaves it, until `board_lock`. */
void board_partition(void)
{
    trim();
    settle_debug_ports();
#if BOARD_LOW_FREQUENCY_CRYSTAL /* only secure code can give it its pins (TF-M, target_cfg.c) */
    P0_PIN_CNF(0) = PIN_FOR_PERIPHERAL;
    P0_PIN_CNF(1) = PIN_FOR_PERIPHERAL;
#endif
}

/* No application can reach the UICR (Product Specification, SPU, "UICR and FICR protections"), or
 * patch flash. Any value but the one for "closed" counts as open. This core cannot read the network
 * core's UICR, and need not: a debugger there has only the rights of an application. */
uint8_t board_exposure(void)
{
    const int closed = UICR_APPROTECT == PROTECTED && UICR_SECUREAPPROTECT == PROTECTED;
    return closed ? 0 : RASURA_EXPOSED_DEBUG_PORT;
}

#endif
