/* What every other header builds on: the library's version, and what a fallible call returns. */
#ifndef RASURA_STATUS_H
#define RASURA_STATUS_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* That of the Python package. RASURA_VERSION is 0xMMmmpp, for comparisons in #if. */
#define RASURA_VERSION_MAJOR 0
#define RASURA_VERSION_MINOR 1
#define RASURA_VERSION_PATCH 0
#define RASURA_VERSION                                                                             \
    (RASURA_VERSION_MAJOR * 0x10000L + RASURA_VERSION_MINOR * 0x100L + RASURA_VERSION_PATCH)

#ifdef __GNUC__
#define RASURA_MUST_CHECK __attribute__((warn_unused_result))
#else
#define RASURA_MUST_CHECK
#endif

/* A refusal carries the negated value over the wire, so values never change. */
typedef enum rasura_status {
    RASURA_OK = 0,
    RASURA_ERROR_MALFORMED = -1,   /* wrong length, or a field out of range */
    RASURA_ERROR_UNSUPPORTED = -2, /* a type, version or algorithm this build does not hold */
    RASURA_ERROR_SIGNATURE = -3,   /* a signature or tag does not verify */
    RASURA_ERROR_ADDRESSEE = -4,   /* meant for another device */
    RASURA_ERROR_STALE = -5,       /* replayed, or not the nonce that was handed out */
    RASURA_ERROR_GENERATION = -6,  /* signed by a generation of keys that is not the current one */
    RASURA_ERROR_NO_KEY = -7,      /* this silicon does not rebuild the enrolled key */
    RASURA_ERROR_STATE = -8,       /* not allowed now */
    RASURA_ERROR_DOWNGRADE = -9,   /* older than the installed version */
    RASURA_ERROR_DIGEST = -10,     /* the slot does not match its manifest */
    RASURA_ERROR_NOT_FOUND = -11,  /* no such record */
    RASURA_ERROR_HARDWARE = -12,   /* flash or the random source failed */
    RASURA_ERROR_TIMEOUT = -13,    /* the line stayed silent */
    RASURA_ERROR_SPACE = -14,      /* a buffer or a store is too small */
    RASURA_ERROR_BUSY = -15        /* not possible at the moment: try again later */
} rasura_status;

#ifdef __cplusplus
}
#endif

#endif
