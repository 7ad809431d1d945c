/* What the parts of the example offer each other. */
#ifndef THERMOSTAT_H
#define THERMOSTAT_H

#include <stdint.h>

#include "FreeRTOS.h"
#include "task.h"

/* control.c */
typedef struct control_report {
    uint32_t periods;
    uint32_t missed;   /* periods that ended before their step had been done */
    uint32_t worst_us; /* the latest that a step has been */
    float celsius;
} control_report;

void control_task(void *unused);
void control_aim_at(float celsius);
control_report control_status(void);

/* line.c: for one task. The last two are for the chip's interrupt handlers. */
void line_start(void);
int line_receive(TickType_t patience); /* a byte, or -1 */
void line_send(void *unused, uint8_t byte);
void line_on_received(uint8_t byte);
void line_on_sent(void);

/* The chip's file */
extern const uint32_t chip_counts_a_microsecond;
void chip_start(void);
void chip_start_uart(void);
uint32_t chip_count(void); /* of a timer that runs on while interrupts are masked */
void chip_transmit(uint8_t byte);

/* startup.c */
typedef void handler(void);
#define INTERRUPT_VECTORS __attribute__((used, section(".vectors.more")))
void enable_interrupt(unsigned number, uint8_t priority);
void SysTick_Handler(void);

#endif
