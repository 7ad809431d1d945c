/* wolfSSL on a bare Cortex-M, set up for speed. A benchmark adds its algorithms as defines. */
#ifndef RASURA_PEERS_USER_SETTINGS_H
#define RASURA_PEERS_USER_SETTINGS_H

#include "../../src/rasura/lab/peers/wolfssl_bare.h"

#ifdef PEER_ASSEMBLY
#define WOLFSSL_ARMASM
#define WOLFSSL_ARMASM_THUMB2
#define WOLFSSL_ARMASM_NO_HW_CRYPTO
#define WOLFSSL_ARMASM_NO_NEON
#define WOLFSSL_ARM_ARCH 7
#endif

#endif
