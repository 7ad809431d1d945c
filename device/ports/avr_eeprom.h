/* A port whose storage is the EEPROM of an ATmega, for a journal:
 *
 *     const rasura_journal journal = {&rasura_avr_eeprom, {(uint8_t *)0, 1024}};
 *
 * Addresses are the EEPROM's own. Give it two or more pages of 64 bytes: more pages wear slower.
 * Turn the brown-out detector on, since a CPU that runs below its voltage can write anywhere.
 * Set the EESAVE fuse, or a programmer erases the journal with the flash. */
#ifndef RASURA_AVR_EEPROM_H
#define RASURA_AVR_EEPROM_H

#include "rasura/port.h"

#ifdef __cplusplus
extern "C" {
#endif

extern const rasura_port rasura_avr_eeprom;

#ifdef __cplusplus
}
#endif

#endif
