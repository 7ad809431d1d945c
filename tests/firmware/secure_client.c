/* A non-secure application for the tests of TrustZone. It keeps a count in a secure checkpoint,
 * and answers each order, which is a letter and two words, with two words. */
#include "agent.h"
#include "board.h"
#include "drivers.h"
#include "harvest.h"
#include "rasura/bytes.h"
#include "rasura/messages.h"
#include "secure_checkpoint.h"

#define WORD(address) (*(volatile uint32_t *)(address))
#define MPU_CTRL WORD(0xe000ed94)
#define MPU_RBAR WORD(0xe000ed9c)
#define MPU_RLAR WORD(0xe000eda0)
#define CPACR WORD(0xe000ed88)
#define NVIC_ISER WORD(0xe000e100)
#define TIMER1 ((volatile uint32_t *)0x40001000)

enum {
    BX_LR = 0x4770,
    TIMER1_INTERRUPT = 4,
    MPU_READ_ONLY = 3 << 1,
    MPU_ON_WITH_DEFAULT_MAP = 5
};

typedef int32_t rom_entry(uint8_t *bytes, size_t length, size_t capacity, uint32_t mode);

static struct {
    uint32_t count;
    char text[300];
} state = {0, "kept by the secure world"};

static const rasura_saved_region saved = {&state, sizeof state, 0};

static volatile uint32_t interrupts;

static volatile uint32_t intrusions;

/* Tries to enter the ROM, which may be in the middle of a call. */
static void on_timer(void)
{
    static uint8_t nonsense[2];
    rasura_message message = {nonsense, sizeof nonsense, sizeof nonsense};
    TIMER1[3] = 1;
    interrupts++;
    if (rasura_rom_call(&message) == RASURA_ERROR_BUSY) {
        intrusions++;
    }
}

/* Has the ROM rebuild its key and measure the slot. Returns the first word of the link key. */
static uint32_t long_call(void)
{
    rasura_link_grant grant = {.tag = {RASURA_MESSAGE_LINK_KEY, RASURA_MESSAGE_VERSION}};
    rasura_message message = {(uint8_t *)&grant, sizeof grant.tag, sizeof grant};
    return rasura_rom_call(&message) == RASURA_OK ? rasura_load_le32(grant.key) : 0;
}

static void (*const handlers[12 + TIMER1_INTERRUPT + 1])(void)
    __attribute__((used, section(".vectors.more"))) = {[12 + TIMER1_INTERRUPT] = on_timer};

static void start_timer(uint32_t cycles)
{
    TIMER1[2] = cycles;
    TIMER1[0] = 9; /* runs, and interrupts */
    NVIC_ISER = 1 << TIMER1_INTERRUPT;
}

/* Of two floats, by the FPU. The compiler has been told of none, so these are opcodes. */
static uint32_t product(uint32_t a, uint32_t b)
{
    register uint32_t first __asm__("r0") = a, second __asm__("r1") = b;
    CPACR = 0xf << 20;
    __asm__ volatile("dsb\n isb\n"
                     ".inst.w 0xec410a10\n" /* vmov s0, s1, r0, r1 */
                     ".inst.w 0xee200a20\n" /* vmul.f32 s0, s0, s1 */
                     ".inst.w 0xee100a10"   /* vmov r0, s0 */
                     : "+r"(first)
                     : "r"(second)
                     : "memory");
    return first;
}

static uint32_t take(int bytes)
{
    uint32_t value = 0;
    for (int i = 0; i < bytes;) {
        int byte = board_port.receive(NULL, 1000);
        if (byte >= 0) {
            value |= (uint32_t)byte << 8 * i++;
        }
    }
    return value;
}

static void answer(uint32_t first, uint32_t second)
{
    for (int i = 0; i < 8; i++) {
        board_port.send(NULL, (uint8_t)((i < 4 ? first : second) >> 8 * (i % 4)));
    }
}

/* Calls the gate, and returns the bits that it left in r1 to r3, r12 and the flags. */
__attribute__((naked)) static uint32_t left_by(__attribute__((unused)) uint8_t *bytes,
                                               __attribute__((unused)) size_t length,
                                               __attribute__((unused)) size_t capacity,
                                               __attribute__((unused)) uint32_t entry)
{
    __asm__("push {r4, lr}\n mov ip, r3\n blx r3\n mrs r0, apsr\n"
            "orr r0, r1\n orr r0, r2\n orr r0, r3\n orr r0, ip\n pop {r4, pc}");
}

static int32_t carry_out(uint32_t order, uint32_t address, uint32_t value)
{
    const rasura_saved_region named = {(void *)address, value, 0};
    rasura_message message = {(uint8_t *)address, 2, value};
    uint8_t hello[128] = {RASURA_MESSAGE_HELLO, RASURA_MESSAGE_VERSION};
    rasura_vault_state vault = {0};
    rasura_start start;
    switch (order) {
    case '+':
        state.count++;
        return rasura_secure_save(&saved, 1);
    case 'f':
        return rasura_secure_forget(&saved, 1);
    case 's':
        return rasura_secure_save(&named, 1);
    case 'l':
        return rasura_secure_restore(&start, &named, 1);
    case 'c':
        return rasura_rom_call(&message);
    case 'v':
        return rasura_rom_vault(NULL, RASURA_VAULT_READ, &vault);
    case 'g':
        return (int32_t)left_by(hello, 2, sizeof hello, address | 1);
    case 'p':
        MPU_RBAR = address | MPU_READ_ONLY;
        MPU_RLAR = address | 1;
        MPU_CTRL = MPU_ON_WITH_DEFAULT_MAP;
        return 0;
    case 'x':
        WORD(address) = BX_LR;
        ((void (*)(void))(address | 1))();
        return 0;
    case 'i':
        start_timer(value);
        return 0;
    case 'n':
        return (int32_t)interrupts;
    case 'b':
        return (int32_t)intrusions;
    case 'k':
        return (int32_t)long_call();
    case 'm':
        return ((rom_entry *)(BOARD_ROM_ENTRY | 1))(hello, 2, sizeof hello, value);
    case '*':
        return (int32_t)product(address, value);
    case 'w':
        WORD(address) = value;
        return 0;
    default:
        return (int32_t)WORD(address);
    }
}

int main(void)
{
    rasura_start start;
    board_start();
    rasura_status status = rasura_secure_restore(&start, &saved, 1);
    answer(status == RASURA_OK ? (uint32_t)start : (uint32_t)status, state.count);
    for (;;) {
        uint32_t order = take(1);
        uint32_t address = take(4);
        uint32_t result = (uint32_t)carry_out(order, address, take(4));
        answer(result, state.count);
    }
}
