/* An install in place, and the check that decides at each reset whether the slot may run. */
#ifndef RASURA_INSTALL_H
#define RASURA_INSTALL_H

#include "rasura/package.h"

#ifdef __cplusplus
extern "C" {
#endif

enum {
    RASURA_LINK_SALT_BYTES = 16,
    RASURA_INSTALL_AFTER_PROOF = 1, /* refuse unless a proof of erasure came first */
    RASURA_INSTALL_DOWNGRADE = 2,   /* accept a lower version */
    RASURA_INSTALL_WIPE_DATA = 4    /* erase the data region too */
};

typedef struct rasura_release {
    uint8_t size[4];                       /* a multiple of 4; the rest of the slot is erased */
    uint8_t version[RASURA_VERSION_BYTES]; /* ordered byte by byte */
    uint8_t install_id[RASURA_ID_BYTES];   /* random, so each install can be told from the last */
    uint8_t digest[RASURA_DIGEST_BYTES];   /* SHA-256 of the first `size` bytes of the slot */
} rasura_release;

/* INSTALL, with signed orders. The signature follows, and then the image in STREAM frames. */
typedef struct rasura_manifest {
    rasura_command command;
    uint8_t device_nonce[RASURA_NONCE_BYTES];
    uint8_t flags;
    rasura_release release;
} rasura_manifest;

/* What an order adds to a package, for one device. */
typedef struct rasura_install_terms {
    uint8_t flags;
    uint8_t install_id[RASURA_ID_BYTES];
    /* No answer repeats it, so the link key is safe from one who only knows the link root. */
    uint8_t link_salt[RASURA_LINK_SALT_BYTES];
} rasura_install_terms;

/* INSTALL, with MAC orders. The package must have been approved during this visit. */
typedef struct rasura_install_order {
    rasura_command command;
    uint8_t device_nonce[RASURA_NONCE_BYTES];
    rasura_install_terms terms;
    rasura_package package;
} rasura_install_order;

/* The journal's record of an install. After a signed order, all but `release` is zero. */
typedef struct rasura_installation {
    rasura_release release;
    uint8_t link_salt[RASURA_LINK_SALT_BYTES];
    uint8_t security_number[4];
} rasura_installation;

/* Checks all of a package but its signature and image: its heading, board and size, its security
 * number, and its rank unless the terms allow a downgrade. Also writes its record. */
RASURA_MUST_CHECK rasura_status rasura_install_admit(rasura_installation *out,
                                                     const rasura_device *device,
                                                     const uint8_t board[8],
                                                     const rasura_package *package,
                                                     const rasura_install_terms *terms);

/* Returns OK if the slot holds this release and is erased beyond it, and else DIGEST. */
RASURA_MUST_CHECK rasura_status rasura_install_matches(const rasura_release *release,
                                                       const rasura_device *device);

typedef struct rasura_install {
    rasura_installation record;
    const rasura_device *device;
    uint32_t written; /* nothing below this offset will be written again */
    rasura_writer writer;
} rasura_install;

/* Reads the record of the last completed install. Once that has been retired, only its version is
 * left; before the first install, or after a failure to read, everything is zero. */
void rasura_install_current(rasura_installation *out, const rasura_device *device);

/* Returns RASURA_OK if the slot may be started. */
RASURA_MUST_CHECK rasura_status rasura_install_check(const rasura_device *device);

/* Reads the record of the last install, and returns RASURA_OK only if the slot matches it now.
 * Fast boot does not skip this. */
RASURA_MUST_CHECK rasura_status rasura_install_verify(rasura_installation *out,
                                                      const rasura_device *device);

/* Writes the link key of an install, and returns its link address. */
uint32_t rasura_install_link_key(uint8_t out[RASURA_LINK_KEY_BYTES],
                                 const uint8_t seed[RASURA_KEY_BYTES], const rasura_device *device,
                                 const rasura_installation *record);

/* Withdraws the slot's right to run. Call it before anything changes the slot. */
RASURA_MUST_CHECK rasura_status rasura_install_retire(const rasura_device *device);

/* Checks the order in `message`; if it is good, retires the slot and erases it. `board` is the
 * fingerprint. `proved` says that the whole device was proved erased and the ROM not left since. */
RASURA_MUST_CHECK rasura_status rasura_install_begin(rasura_install *install,
                                                     rasura_authority *authority,
                                                     const uint8_t board[8], int proved,
                                                     const rasura_message *message);

/* Writes whole words of the image. Offsets rise and may leave gaps; a repeat is ignored. */
RASURA_MUST_CHECK rasura_status rasura_install_write(rasura_install *install, uint32_t offset,
                                                     const uint8_t *data, size_t length);

/* Hashes the slot from flash and, if it matches, raises the security number and lets it run. */
RASURA_MUST_CHECK rasura_status rasura_install_finish(rasura_install *install);

#ifdef __cplusplus
}
#endif

#endif
