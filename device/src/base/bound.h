/* A ROM serves one board. Built with RASURA_BOUND, the library takes that board's description by
 * name, and not from where it was stored, so that the linker can fold it into the code. */
#ifndef RASURA_BASE_BOUND_H
#define RASURA_BASE_BOUND_H

#ifdef RASURA_BOUND
#include "rasura/loader.h"

extern const rasura_loader rom_loader;
extern const uint8_t rom_fingerprint[8]; /* apart, or its address would keep all of that */

#define BOUND(stored, named) ((void)(stored), (named))
#else
#define BOUND(stored, named) (stored)
#endif

/* Each reads a member of its argument. */
#define LOADER_OF(holder) BOUND((holder)->loader, &rom_loader)
#define DEVICE_OF(holder) BOUND((holder)->device, rom_loader.device)
#define JOURNAL_OF(holder) BOUND((holder)->journal, &rom_loader.device->journal)
#define FINGERPRINT_OF(loader) BOUND((loader)->board, rom_fingerprint)
#define PORT_OF(holder) BOUND((holder)->port, rom_loader.device->port)

#endif
