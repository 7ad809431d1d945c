/* What tests/support/chips.py calls. */
#ifndef RASURA_TESTS_HOST_CHIP_H
#define RASURA_TESTS_HOST_CHIP_H

#include <stddef.h>
#include <stdint.h>

typedef struct chip chip;

/* A blank one, whose ROM listens. It is never freed. NULL if its addresses are taken. */
chip *chip_new(void);

/* Runs the ROM until it listens. */
void chip_reset(chip *self);

/* Gives bytes to the ROM or the agent, and returns how many they sent. No bytes are a silence. */
size_t chip_feed(chip *self, const uint8_t *bytes, size_t length, uint8_t *out, size_t capacity);

/* Gives the agent a whole message, in 1 KiB of room. Returns the reply's length, or a status. */
int chip_handle(chip *self, uint8_t *bytes, size_t length, int is_own);

/* Lets time pass for the agent. Returns whether it wants a restart. */
int chip_tick(chip *self, uint32_t milliseconds);

int chip_is_in_rom(const chip *self);

/* Good until another chip's turn. */
uint8_t *chip_slot(chip *self);

#endif
