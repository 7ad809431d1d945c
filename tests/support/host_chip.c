/* Drivers that let a latch board's own ROM and agent run on this machine, for any number of chips.
 * Their addresses are constants, so the chip whose turn it is gets its memory copied there. Calls
 * must take turns. Nothing is hidden or locked, and no write is torn. */
#define _GNU_SOURCE /* NOLINT: for ucontext.h */

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <ucontext.h>

#include "agent.h"
#include "drivers.h"
#include "gate.h"
#include "host_chip.h"
#include "rom.h"

#define FLASH ((uint8_t *)BOARD_IDENTITY_ADDRESS)
#define RAM ((uint8_t *)BOARD_RAM_ADDRESS)

enum {
    FLASH_BYTES = BOARD_DATA_ADDRESS + BOARD_DATA_LENGTH - BOARD_IDENTITY_ADDRESS,
    RAM_BYTES = BOARD_STACK_TOP - BOARD_RAM_ADDRESS,
    STACK_BYTES = 128 * 1024
};

struct chip {
    uint8_t flash[FLASH_BYTES], ram[RAM_BYTES], factory_id[16];
    rasura_agent agent;
    int in_rom, restarts;
    ucontext_t rom;
    uint8_t stack[STACK_BYTES];
};

static chip *present;
static ucontext_t caller;
static const uint8_t *arriving;
static uint8_t *sent;
static size_t arriving_bytes, room;

/* With no byte to give, the ROM waits until it is called again. If that brings none, time is up. */
static int receive(void *context, uint16_t timeout_ms)
{
    (void)context, (void)timeout_ms;
    if (!arriving_bytes) {
        swapcontext(&present->rom, &caller);
    }
    return arriving_bytes ? (arriving_bytes--, *arriving++) : -1;
}

static void send(void *context, uint8_t byte)
{
    (void)context;
    if (room) {
        room--, *sent++ = byte;
    }
}

static void read_flash(void *context, uint8_t *out, const uint8_t *flash, size_t length)
{
    (void)context;
    memcpy(out, flash, length);
}

static rasura_status erase(void *context, uint8_t *page)
{
    (void)context;
    memset(page, RASURA_ERASED, BOARD_PAGE_BYTES);
    return RASURA_OK;
}

static rasura_status program(void *context, uint8_t *flash, const uint8_t *data, size_t length)
{
    (void)context;
    for (size_t at = 0; at < length; at++) {
        flash[at] &= data[at];
    }
    return RASURA_OK;
}

static rasura_status draw(void *context, uint8_t *out, size_t length)
{
    (void)context;
    return getentropy(out, length) ? RASURA_ERROR_HARDWARE : RASURA_OK;
}

const rasura_port board_port = {.receive = receive,
                                .send = send,
                                .read = read_flash,
                                .erase = erase,
                                .program = program,
                                .random = draw,
                                .page_bytes = BOARD_PAGE_BYTES};

void board_start(void)
{
}

void board_stop(void)
{
}

void rom_pause(void)
{
}

void board_factory_id(uint8_t out[16])
{
    memcpy(out, present->factory_id, sizeof present->factory_id);
}

uint8_t board_exposure(void)
{
    return 0;
}

rasura_status board_lock(void)
{
    return RASURA_OK;
}

uint32_t app_mask_interrupts(uint32_t mask)
{
    return mask;
}

void rasura_agent_restart(void)
{
    present->restarts = 1;
}

static void boot(void)
{
    rom_boot();
    present->in_rom = 0;
    rasura_agent_init(&present->agent, &board_port);
}

static int map(uint8_t *start, size_t length)
{
    const int kind = MAP_PRIVATE | MAP_ANONYMOUS;
    return mmap(start, length, PROT_READ | PROT_WRITE, kind, -1, 0) == start;
}

static void take_turn(chip *self)
{
    if (present && present != self) {
        memcpy(present->flash, FLASH, FLASH_BYTES);
        memcpy(present->ram, RAM, RAM_BYTES);
    }
    if (present != self) {
        memcpy(FLASH, self->flash, FLASH_BYTES);
        memcpy(RAM, self->ram, RAM_BYTES);
    }
    present = self;
}

chip *chip_new(void)
{
    static int is_mapped;
    is_mapped = is_mapped || (map(FLASH, FLASH_BYTES) && map(RAM, RAM_BYTES));
    chip *self = is_mapped ? calloc(1, sizeof *self) : NULL;
    if (self) {
        memset(self->flash, RASURA_ERASED, FLASH_BYTES);
        (void)getentropy(self->factory_id, sizeof self->factory_id);
        chip_reset(self);
    }
    return self;
}

void chip_reset(chip *self)
{
    take_turn(self);
    getcontext(&self->rom);
    self->rom.uc_stack = (stack_t){.ss_sp = self->stack, .ss_size = STACK_BYTES};
    self->rom.uc_link = &caller;
    makecontext(&self->rom, boot, 0);
    self->in_rom = 1;
    self->restarts = 0;
    chip_feed(self, NULL, 0, NULL, 0);
}

size_t chip_feed(chip *self, const uint8_t *bytes, size_t length, uint8_t *out, size_t capacity)
{
    take_turn(self);
    arriving = bytes, arriving_bytes = length;
    sent = out, room = capacity;
    if (self->in_rom) {
        swapcontext(&caller, &self->rom);
    }
    for (; arriving_bytes; arriving_bytes--) {
        (void)rasura_agent_feed(&self->agent, *arriving++);
    }
    return capacity - room;
}

int chip_handle(chip *self, uint8_t *bytes, size_t length, int is_own)
{
    take_turn(self);
    rasura_message message = {bytes, length, RASURA_AGENT_MESSAGE_BYTES};
    if (length > message.capacity) {
        return RASURA_ERROR_SPACE;
    }
    const rasura_status status =
        is_own ? rasura_rom_call(&message) : rasura_agent_handle(&self->agent, &message);
    return status ? status : (int)message.length;
}

int chip_tick(chip *self, uint32_t milliseconds)
{
    take_turn(self);
    rasura_agent_tick(&self->agent, milliseconds);
    return self->restarts || rasura_agent_wants_restart(&self->agent);
}

int chip_is_in_rom(const chip *self)
{
    return self->in_rom;
}

uint8_t *chip_slot(chip *self)
{
    take_turn(self);
    return (uint8_t *)BOARD_SLOT_ADDRESS;
}
