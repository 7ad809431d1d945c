/* The sample's line. It uses no interrupts, so that one source serves every board. */
#ifndef SAMPLE_LINE_H
#define SAMPLE_LINE_H

#include "rasura/port.h"

/* Starts the board, and returns the port for the agent. */
const rasura_port *line_start(void);

/* Returns the next byte, or a negative value after `timeout_ms` of silence. */
int line_receive(uint16_t timeout_ms);

void line_send(void *unused, uint8_t byte);

#endif
