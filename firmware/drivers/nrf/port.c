/* The port for nRF51 and nRF52 chips: UART0, TIMER0, the NVMC and the RNG. */
#include "drivers.h"

#include "board.h"
#include "engines.h"
#include "lock.h"
#include "registers.h"

#define A_BYTE_HAS_COME UART_RXDRDY
#define A_WATCHDOG_RUNS WDT_RUNSTATUS
#include "family.h"

void board_feed_watchdog(void)
{
    for (unsigned channel = 0; channel < WDT_CHANNELS && WDT_RUNSTATUS; channel++) {
        WDT_RR(channel) = WDT_RELOAD;
    }
}

static void set_pin(unsigned pin, uint32_t setting)
{
#if BOARD_CHIP_NRF52840
    if (pin >= 32) {
        P1_OUTSET = setting == PIN_OUTPUT ? 1U << pin % 32 : 0;
        P1_PIN_CNF(pin % 32) = setting;
        return;
    }
#endif
    GPIO_OUTSET = setting == PIN_OUTPUT ? 1U << pin % 32 : 0; /* a line rests high */
    GPIO_PIN_CNF(pin) = setting;
}

void board_start(void)
{
#if BOARD_CHIP_NRF52840 && defined(RASURA_ROM)
    nrf_settle_debug_port();
#endif
    start_clocks();
    set_pin(BOARD_UART_TX_PIN, PIN_OUTPUT);
    set_pin(BOARD_UART_RX_PIN, PIN_PULLED_UP); /* or an open line would seem to stir */
    UART_PSELTXD = BOARD_UART_TX_PIN;
    UART_PSELRXD = BOARD_UART_RX_PIN;
    UART_BAUDRATE = BAUD_SETTING(BOARD_BAUD);
    UART_ENABLE = UART_ENABLED;
    UART_INTENSET = UART_ON_RXDRDY;
    UART_STARTRX = 1;
    UART_STARTTX = 1;
}

void board_stop(void)
{
    UART_INTENCLR = UART_ON_RXDRDY;
    UART_STOPRX = 1;
    UART_STOPTX = 1;
    UART_ENABLE = 0;
    UART_BAUDRATE = BAUD_SETTING(BOARD_BAUD);
    set_pin(BOARD_UART_TX_PIN, PIN_PULLED_UP | PIN_INPUT_OFF); /* afloat, it would send noise */
    set_pin(BOARD_UART_RX_PIN, PIN_INPUT_OFF);
    stop_clocks();
}

/* Nordic's rates from 115200 up, but for 921600, which the UART misses by 2%. */
static uint32_t setting_for(uint32_t baud)
{
    static const uint32_t rates[][2] = {
        {BOARD_BAUD, BAUD_SETTING(BOARD_BAUD)},
#if BOARD_MAX_BAUD > BOARD_BAUD
        {115200, BAUD_SETTING(115200)},         {230400, BAUD_SETTING(230400)},
        {250000, BAUD_SETTING(250000)},         {460800, BAUD_SETTING(460800)},
        {1000000, BAUD_SETTING(1000000)},
#endif
    };
    for (size_t i = 0; i < sizeof rates / sizeof *rates; i++) {
        if (rates[i][0] == baud) {
            return rates[i][1];
        }
    }
    return 0;
}

int board_has_baud(uint32_t baud)
{
    return baud <= BOARD_MAX_BAUD && setting_for(baud);
}

/* `send` returns only once its byte has left. */
void board_set_baud(uint32_t baud)
{
    UART_BAUDRATE = setting_for(baud);
}

static int receive(void *context, uint16_t timeout_ms)
{
    (void)context;
    if (!await_byte(timeout_ms)) {
        return -1;
    }
    UART_RXDRDY = 0; /* before the read, which raises it again if more is waiting */
    return (uint8_t)UART_RXD;
}

static void send(void *context, uint8_t byte)
{
    (void)context;
    (void)mind_watchdog();
    UART_TXDRDY = 0;
    UART_TXD = byte;
    while (!UART_TXDRDY) {
    }
}

static uint32_t open_flash(uint32_t mode)
{
    NVMC_CONFIG = mode;
    return NVMC_READ_ONLY;
}

static void close_flash(uint32_t before)
{
    NVMC_CONFIG = before;
}

// NOLINTNEXTLINE(readability-non-const-parameter): the controller writes it
static rasura_status erase(void *context, uint8_t *page)
{
    (void)context;
    (void)mind_watchdog();
    const uint32_t before = open_flash(NVMC_ERASE);
    NVMC_ERASEPAGE = (uintptr_t)page;
    wait_for_flash();
    close_flash(before);
    return RASURA_OK;
}

static rasura_status random(void *context, uint8_t *out, size_t length)
{
    (void)context;
    RNG_CONFIG = RNG_CORRECT_BIAS;
    RNG_START = 1;
    for (size_t i = 0; i < length; i++) {
        (void)mind_watchdog();
        RNG_VALRDY = 0;
        while (!RNG_VALRDY) {
        }
        out[i] = (uint8_t)RNG_VALUE;
    }
    RNG_STOP = 1;
    return RASURA_OK;
}

const rasura_port board_port = {
    .receive = receive,
    .send = send,
    .read = read,
    .erase = erase,
    .program = program,
    .random = random,
    .page_bytes = BOARD_PAGE_BYTES,
    .write_bytes = BOARD_WRITE_BYTES,
#if BOARD_SHA256_ENGINE_CYCLES && (defined(RASURA_ROM_FULL) || RASURA_WITH_SHA256_ENGINE)
    .sha256_block = engine_sha256_block,
#endif
#if RASURA_WITH_AES_ENGINE && !defined(RASURA_ROM)
    .aes128_block = ecb_aes128_block,
#endif
#if BOARD_AES_ENGINE_CYCLES && (defined(RASURA_ROM_FULL) || RASURA_WITH_AES_ENGINE)
    .aes256_block = engine_aes256_block,
#endif
};
