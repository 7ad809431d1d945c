/* The ROM, less its start-up code: it composes the services, and decides who may ask for what.
 * It has no variables. All that it knows is in a constant rasura_loader, in flash, or on its stack.
 */
#ifndef RASURA_LOADER_H
#define RASURA_LOADER_H

#include "rasura/erase.h"
#include "rasura/handover.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct rasura_loader {
    const rasura_device *device;
    const rasura_area *area;
    const rasura_repertoire *repertoire;

    /* The application's RAM. After a reset the first bank is the mailbox. */
    const rasura_region *ram;
    size_t ram_banks;

    /* What a secure world keeps for the application, and so must not outlive it. May be empty. */
    rasura_region checkpoint;

    /* Where updates wait. Empty on a board that has no such region, or no isolation. */
    rasura_region staging;
    void (*arm_watchdog)(uint32_t seconds); /* for a trial; may be NULL */

    /* Behind a latch, two sectors of hidden flash, and how many boots they can count in their life.
     * Otherwise empty. */
    rasura_region boot_counter;
    uint32_t most_boots;

    /* For rasura/allowance.h, unless the ROM cannot be called: how many erasures the journal's
     * sectors are rated for in all, and about how many checkpoint marks come between two. */
    uint32_t rated_erases;
    uint32_t marks_an_erase;

    /* Returns the rasura_exposure of each setting that is open. */
    uint8_t (*exposure)(void);

    /* The line starts at `baud`. The callbacks are used only if `max_baud` is higher. */
    uint32_t baud;
    uint32_t max_baud;
    int (*has_baud)(uint32_t baud);
    void (*set_baud)(uint32_t baud);

    /* How long to listen to a silent line after a reset. */
    uint16_t knock_ms;

    uint8_t locks_slot; /* no application can write it */
    uint8_t board[8];   /* its fingerprint */
} rasura_loader;

enum {
    /* For `listen_ms`: a device that lives on a capacitor cannot afford to. */
    RASURA_LOADER_DEAF = 0
};

/* Carries out any update that is due. Then serves the verifier, if one knocks within `listen_ms` or
 * the slot may not run. Returns only when it may, with the line at its first rate and the
 * application's RAM either untouched or zeroed.
 *
 * An install in place has its package's signature checked first. It then withdraws the slot's right
 * to run, writes the image, hashes it from flash and only then records it, so a power cut leaves no
 * application and sets no tamper mark. An erasure of flash also rewrites the journal with the ROM's
 * own records alone, so that nothing which an application stored through the vault is left. */
void rasura_loader_boot(const rasura_loader *loader, uint16_t listen_ms);

/* The same behind a latch. It reads the note that the agent may have left in `block`, and in the
 * end counts the boot and fills the block in. The stack may run over the block in between. */
void rasura_loader_boot_latched(const rasura_loader *loader, rasura_handover *block);

/* Serves an application, whose every argument is the attacker's. Returns the length of the reply,
 * or a rasura_status. It leaves secrets on the stack, which the caller must wipe. */
int32_t rasura_loader_call(const rasura_loader *loader, uint8_t *bytes, size_t length,
                           size_t capacity);

#ifdef __cplusplus
}
#endif

#endif
