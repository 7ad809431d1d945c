/* Staging as malware may leave it, and messages as a stranger may send them to the agent. */
#include "../fuzz/fuzz.h"

#include <stdlib.h>
#include <string.h>

#include "field.h"

static parcel package;

static void deploy(void)
{
    static fielded deployed;
    if (!deployed.running) {
        (void)field_deploy(FIELD_CALLABLE);
        deployed = field;
    }
    field = deployed;
}

/* The order key is the attacker's too, as on a worker that is taken over. */
int fuzz_staging(tape *from)
{
    deploy();
    const int restores = tape_byte(from) % 4 == 3;
    field_pack(&package, NEW, restores ? RASURA_ACTION_RESTORE : RASURA_ACTION_INSTALL);
    int is_forged = tape_edit(from, (uint8_t *)&package.order, sizeof package.order);
    if (tape_byte(from) % 2) {
        field_authenticate(&package.order);
        is_forged = 0;
    }
    is_forged |= tape_edit(from, package.bytes, package.size);
    field_plant(&package);
    const int release = field_boot();
    CHECK(release == OLD || (release == NEW && !is_forged));
    CHECK(field_has_its_data() || (restores && release == NEW));
    for (size_t boots = tape_below(from, 5); boots; boots--) {
        (void)tape_edit(from, field_loader.staging.start, field_loader.staging.length);
        CHECK(field_boot() && !(field_condition().marks & RASURA_MARK_TAMPERED));
    }
    return release == NEW;
}

static rasura_status send_mutant(tape *from, const void *request, size_t length, int needs_mac)
{
    const unsigned long operations = field.board.operations;
    const mutant sent = tape_mutant(from, request, length);
    rasura_message message = {sent.bytes, sent.length, sent.length};
    const int is_piece = sent.length && sent.bytes[0] == RASURA_MESSAGE_PIECE;
    const rasura_status status = rasura_updater_serve(&field.updater, &message);
    CHECK(message.length <= sent.length);
    if (sent.differs && needs_mac && !is_piece) {
        CHECK(status != RASURA_OK && field.board.operations == operations);
    }
    free(sent.bytes);
    return status;
}

int fuzz_updater(tape *from)
{
    uint8_t piece[sizeof(rasura_piece) + 64] = {RASURA_MESSAGE_PIECE, RASURA_MESSAGE_VERSION};
    deploy();
    field_pack(&package, NEXT, RASURA_ACTION_INSTALL);
    const rasura_stage_request request = field_stage_request(&package);
    const rasura_delivery delivery = field_delivery(&package.order);
    (void)send_mutant(from, &request, sizeof request, 1);
    memcpy(piece + sizeof(rasura_piece), package.bytes, 64);
    for (size_t pieces = 1 + tape_below(from, 3); pieces; pieces--) {
        (void)send_mutant(from, piece, sizeof piece, 0);
    }
    CHECK(field_download(&package, 1 + (tape_byte(from) ^ 0xff)) == RASURA_OK);
    const int is_held = send_mutant(from, &delivery, sizeof delivery, 1) == RASURA_OK &&
                        rasura_updater_wants_restart(&field.updater);
    CHECK(field_boot() == (is_held ? NEXT : OLD) && field_has_its_data());
    return is_held;
}
