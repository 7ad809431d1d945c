/* Stands in for SLH-DSA, whose signing takes seconds. The linker sends the library's calls here,
 * and a "signature" is the SHA-256 of key and message, repeated to the real length. The real scheme
 * meets the real ROM in the Python tests. */
#ifndef RASURA_TESTS_RELEASE_KEY_H
#define RASURA_TESTS_RELEASE_KEY_H

#include "rasura/slhdsa.h"

void release_key_sign(uint8_t signature[RASURA_SLHDSA_SIGNATURE_BYTES], const uint8_t key[32],
                      const void *message, size_t length);

#endif
