#ifndef RASURA_NRF53_RANDOM_H
#define RASURA_NRF53_RANDOM_H

#include "rasura/port.h"

/* The port's `random`. For an application it is RASURA_ERROR_UNSUPPORTED. */
rasura_status cryptocell_random(void *context, uint8_t *out, size_t length);

#endif
