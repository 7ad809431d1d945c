/* Serves the line, and reaches the ROM: through its entry point or, behind a latch, through what it
 * left. */
#include "agent.h"

#include "drivers.h"
#include "gate.h"
#include "rasura/bytes.h"

#if BOARD_HAS_CALLABLE_ROM
typedef int32_t rom_entry(uint8_t *bytes, size_t length, size_t capacity, uint32_t mode);

#ifdef __thumb__
#define ENTRY ((rom_entry *)(BOARD_ROM_ENTRY | 1))
#else
#define ENTRY ((rom_entry *)BOARD_ROM_ENTRY)
#endif

/* A guarded ROM returns with interrupts masked. A secure world has a mask of its own, but with this
 * one too, no RTOS ever finds a task on the secure stack. */
static int32_t enter(const rasura_message *message, uint32_t mode)
{
    const uint32_t mask = app_mask_interrupts(UINT32_MAX);
    const int32_t result = ENTRY(message->bytes, message->length, message->capacity, mode);
    (void)app_mask_interrupts(mask);
    return result;
}

rasura_status rasura_rom_call(rasura_message *message)
{
    int32_t result = enter(message, ROM_CALL_PAUSABLE);
    while (result == ROM_CALL_PAUSED) {
        result = enter(message, ROM_CALL_RESUME);
    }
    if (result < 0) {
        return (rasura_status)result;
    }
    message->length = (size_t)result;
    return RASURA_OK;
}

#define RESTART_NOTE NULL

static int boot_is_spent(void)
{
    return 0;
}
#else
static rasura_handover *const block = (rasura_handover *)ROM_HANDOVER_ADDRESS;

#define RESTART_NOTE (&block->note)

/* Two tasks that opened links at once could be given one epoch. */
rasura_status rasura_rom_call(rasura_message *message)
{
    const int counts = message->length && message->bytes[0] == RASURA_MESSAGE_LINK_KEY;
    const uint32_t mask = counts ? app_mask_interrupts(UINT32_MAX) : 0;
    const rasura_status status = rasura_handover_serve(block, message);
    if (counts) {
        (void)app_mask_interrupts(mask);
    }
    return status;
}

static int boot_is_spent(void)
{
    return rasura_handover_wants_restart(block);
}
#endif

#if BOARD_STAGING_LENGTH
/* NULL, if the port has no flash. */
#define UPDATER_OF(agent) ((agent)->port->erase ? &(agent)->updater : NULL)

static rasura_status ask_rom(void *context, rasura_message *message)
{
    (void)context;
    return rasura_rom_call(message);
}

static void start_updater(rasura_agent *agent)
{
    const rasura_updater_config places = {agent->port,  BOARD_SLOT, BOARD_STAGING,      ask_rom,
                                          RESTART_NOTE, NULL,       board_feed_watchdog};
    rasura_copy(&agent->places, &places, sizeof places);
    if (UPDATER_OF(agent)) {
        rasura_updater_init(&agent->updater, &agent->places);
    }
}

void rasura_agent_tick(rasura_agent *agent, uint32_t milliseconds)
{
    board_feed_watchdog();
    if (UPDATER_OF(agent) && rasura_updater_tick(&agent->updater, milliseconds)) {
        rasura_agent_restart();
    }
}
#else
#define UPDATER_OF(agent) ((void)(agent), (rasura_updater *)NULL)

static void start_updater(rasura_agent *agent)
{
    (void)agent;
}

void rasura_agent_tick(rasura_agent *agent, uint32_t milliseconds)
{
    (void)agent;
    (void)milliseconds;
}
#endif

int rasura_agent_wants_restart(const rasura_agent *agent)
{
    const rasura_updater *updater = UPDATER_OF(agent);
    return boot_is_spent() || (updater && rasura_updater_wants_restart(updater));
}

rasura_status rasura_agent_handle(rasura_agent *agent, rasura_message *message)
{
    rasura_updater *updater = UPDATER_OF(agent);
    const uint8_t type = message->length ? message->bytes[0] : 0;
    if (type & RASURA_MESSAGE_LOCAL) {
        return RASURA_ERROR_UNSUPPORTED;
    }
    if (updater && type >= RASURA_MESSAGE_STAGE && type <= RASURA_MESSAGE_DELIVER) {
        return rasura_updater_serve(updater, message);
    }
    return rasura_rom_call(message);
}

static rasura_status handle(void *agent, rasura_message *message)
{
    return rasura_agent_handle(agent, message);
}

void rasura_agent_init(rasura_agent *agent, const rasura_port *port)
{
    rasura_wipe(agent, sizeof *agent);
    agent->port = port;
    agent->mailbox.listener = RASURA_LISTENER_AGENT;
    agent->mailbox.message.bytes = agent->bytes;
    agent->mailbox.message.capacity = sizeof agent->bytes;
    start_updater(agent);
}

/* A body lands only after its header has come, so neither a packet nor a piece disturbs what the
 * mailbox holds. */
static rasura_region landing_for(rasura_agent *agent, uint8_t operation)
{
    const size_t held = agent->mailbox.message.length;
    const rasura_region rest = {agent->bytes + held, sizeof agent->bytes - held};
    if (operation == RASURA_OP_PACKET) {
        return agent->packets;
    }
    return operation == RASURA_OP_STREAM ? rest : rasura_mailbox_landing(&agent->mailbox);
}

static void take_piece(rasura_agent *agent, rasura_updater *updater, rasura_region landing)
{
    const rasura_frame *frame = &agent->frame;
    rasura_status status = RASURA_ERROR_STATE; /* a longer reply is in the way: STAGE again */
    if (frame->length <= landing.length) {
        status = rasura_updater_put(updater, frame->value, landing.start, frame->length);
    } else if (frame->length > RASURA_PIECE_MAX_BYTES) {
        status = RASURA_ERROR_SPACE;
    }
    rasura_frame_answer(agent->port, frame, status, updater->reached, NULL, 0);
}

/* By these bytes the verifier tells an image that should answer on its line from any other. */
static const volatile char marker[] = "rasura agent 1";

size_t rasura_agent_feed(rasura_agent *agent, uint8_t byte)
{
    const uint8_t operation = agent->frame.header[1];
    const rasura_region landing = landing_for(agent, operation);
    if (!rasura_frame_feed(&agent->frame, byte, landing)) {
        return 0;
    }
    (void)marker[0]; /* which keeps them from the linker */
    rasura_updater *updater = UPDATER_OF(agent);
    if (operation == RASURA_OP_PACKET) {
        return agent->frame.length <= landing.length ? agent->frame.length : 0;
    }
    if (operation == RASURA_OP_STREAM && updater) {
        take_piece(agent, updater, landing);
    } else {
        rasura_mailbox_serve(&agent->mailbox, agent->port, &agent->frame, handle, agent);
    }
    return 0;
}
