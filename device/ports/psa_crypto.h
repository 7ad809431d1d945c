/* SHA-256 and AES from a PSA Crypto implementation. Define RASURA_PSA for the library and for all
 * that includes its headers, and call psa_crypto_init before anything of the library's. Without
 * CMake, compile psa_crypto.c too. It needs PSA_ALG_SHA_256, and for AES PSA_ALG_ECB_NO_PADDING.
 *
 * More than one hash can be open at once: finish each that you start, and never copy its context.
 * Keys stay in the library's memory, so each AES call imports and destroys one, which is slow.
 * Ascon, the BLAKE hashes and GCM's multiplication stay the library's own. Stack, speed and
 * resistance to timing attacks are the implementation's. */
#ifndef RASURA_PSA_CRYPTO_H
#define RASURA_PSA_CRYPTO_H

#include <psa/crypto.h>

#ifdef __cplusplus
extern "C" {
#endif

/* You supply this, and it must not return: reset the chip, or halt. The library's hashes and
 * ciphers cannot report a failure, and to go on with a wrong digest or pad would be unsafe. */
void rasura_psa_failed(psa_status_t status);

#ifdef __cplusplus
}
#endif

#endif
