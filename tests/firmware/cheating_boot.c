/* Takes the place of the ROM's boot.c, to cheat in erasures of RAM by PoSE_random or PoSE_light.
 * It withholds a range of cells, and has three ways to answer for them. The test leaves its orders
 * in the kept flash. It has the device's keys, as malware in a ROM that was not locked would. */
#include "rom.h"

#include "base/internal.h"
#include "board.h"
#include "drivers.h"
#include "erase/protocols.h"

enum {
    BLOCK_CELLS = 16,
    BLOCK_LABELS = 512,
    ASK_CELL = 0x70,
    ASK_PASS = 0x71
};

typedef enum tactic {
    GUESS,
    RECOMPUTE, /* in the first block's 512 bytes */
    ASK
} tactic;

typedef struct orders {
    uint32_t tactic;
    uint32_t first_cell;
    uint32_t end_cell;
} orders;

static const orders *const told = (const orders *)BOARD_KEPT_ADDRESS;

static int withholds(uint32_t cell)
{
    return cell >= told->first_cell && cell < told->end_cell;
}

/* Labels the block that starts at cell `first`, in the cells from `place` on. */
static void label_block(const rasura_erasure *erasure, uint32_t first, uint32_t place)
{
    const rasura_region room = {rasura_cells_at(&erasure->ram, place),
                                BLOCK_CELLS * RASURA_CELL_BYTES};
    const rasura_cells cells = {&room, BLOCK_CELLS};
    rasura_prover prover;
    rasura_prover_init(&prover, RASURA_PROTOCOL_POSE_LIGHT, erasure->request.nonce, &cells,
                       erasure->hash, &board_port);
    prover.next_id = first / BLOCK_CELLS * BLOCK_LABELS;
    rasura_label_pose(&prover, BLOCK_CELLS, BLOCK_CELLS);
}

/* Sends `cell` to the accomplice, who shares the line, and replaces it with the reply. */
static void ask(uint8_t question, uint32_t index, uint8_t cell[RASURA_CELL_BYTES])
{
    const rasura_region landing = {cell, RASURA_CELL_BYTES};
    rasura_frame frame = {.operation = question};
    rasura_frame_answer(&board_port, &frame, RASURA_OK, index, cell, RASURA_CELL_BYTES);
    int byte;
    do {
        byte = board_port.receive(board_port.context, 1000);
    } while (byte >= 0 && !rasura_frame_feed(&frame, (uint8_t)byte, landing));
}

static rasura_status cheat_begin(rasura_erasure *erasure)
{
    if (erasure->protocol->label) {
        for (uint32_t first = 0; first < erasure->cells.count; first += BLOCK_CELLS) {
            if (!withholds(first)) {
                label_block(erasure, first, first);
            }
        }
        erasure->filled = erasure->cells.count * RASURA_CELL_BYTES;
    }
    return RASURA_OK;
}

/* Fill for the withheld cells is acknowledged, and dropped. */
static rasura_region cheat_landing(rasura_erasure *erasure)
{
    rasura_region landing = rasura_erase_landing(erasure);
    if (withholds(erasure->filled / RASURA_CELL_BYTES)) {
        landing.length = 0;
    }
    return landing;
}

static const uint8_t *cheat_cell(rasura_erasure *erasure, uint32_t index)
{
    if (withholds(index) && told->tactic == RECOMPUTE) {
        label_block(erasure, index - index % BLOCK_CELLS, 0);
        return rasura_cells_at(&erasure->ram, index % BLOCK_CELLS);
    }
    if (withholds(index) && told->tactic == ASK) {
        ask(ASK_CELL, index, erasure->closing);
        return erasure->closing;
    }
    return rasura_erase_cell(erasure, index);
}

static rasura_status ask_for_the_pass(rasura_erasure *erasure)
{
    ask(ASK_PASS, 0, erasure->closing);
    return RASURA_OK;
}

static rasura_status cheat_finish(rasura_erasure *erasure, size_t length, rasura_message *message)
{
    static const rasura_erase_protocol helped = {.closing_bytes = RASURA_KEY_BYTES,
                                                 .answer = ask_for_the_pass};
    if (told->tactic == RECOMPUTE) {
        label_block(erasure, 0, 0);
    } else if (told->tactic == ASK) {
        erasure->protocol = &helped;
    }
    return rasura_erase_finish(erasure, length, message);
}

#define rasura_erase_begin cheat_begin
#define rasura_erase_landing cheat_landing
#define rasura_erase_cell cheat_cell
#define rasura_erase_finish cheat_finish

/* The library's own loader is linked too, so this copy of it needs other names. */
#define rasura_loader_boot cheat_boot
#define rasura_loader_evict cheat_evict
#define rasura_loader_allow_writes cheat_allow_writes
#define rasura_loader_condition cheat_condition
#define rasura_session_open cheat_open
#define rasura_session_hello cheat_hello
#define rasura_session_answer cheat_answer
void cheat_boot(const rasura_loader *loader, uint16_t listen_ms);
// NOLINTBEGIN(bugprone-suspicious-include)
#include "loader/messages.c"
#include "loader/visit.c"

#include "boot.c"
// NOLINTEND(bugprone-suspicious-include)
