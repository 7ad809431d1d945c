/* What a release key signs: SLH-DSA-SHA2-128s over exactly these bytes, with an empty context.
 * Each statement starts with a heading, so that none can pass for another. */
#ifndef RASURA_PACKAGE_H
#define RASURA_PACKAGE_H

#include "rasura/command.h"
#include "rasura/slhdsa.h"

#ifdef __cplusplus
extern "C" {
#endif

enum {
    RASURA_VERSION_BYTES = 16,
    RASURA_VERSION_TEXT_BYTES = 64,
    RASURA_STATEMENT_FORMAT = 1
};

typedef enum rasura_purpose {
    RASURA_PURPOSE_PACKAGE = 1,
    RASURA_PURPOSE_RESTORE = 2,     /* the subject is the SHA-256 of a rasura_package */
    RASURA_PURPOSE_RELEASE_KEY = 3, /* the subject is the new release key */
    RASURA_PURPOSE_NEW_OWNER = 4    /* the subject is zeros */
} rasura_purpose;

typedef struct rasura_heading {
    uint8_t magic[6]; /* "rasura" */
    uint8_t format;
    uint8_t purpose;
} rasura_heading;

/* A package is this manifest, its signature and the image. */
typedef struct rasura_package {
    rasura_heading heading;
    uint8_t board[8];                           /* its fingerprint */
    uint8_t version[RASURA_VERSION_TEXT_BYTES]; /* UTF-8 and then zeros; no ROM reads it */
    uint8_t rank[RASURA_VERSION_BYTES];         /* ordered byte by byte */
    uint8_t security_number[4];
    uint8_t size[4]; /* a multiple of 4 */
    /* SHA-256 of the image, which starts where the slot does. */
    uint8_t digest[RASURA_DIGEST_BYTES];
} rasura_package;

/* Lets one thing be done to one device, once. */
typedef struct rasura_consent {
    rasura_heading heading;
    uint8_t device_id[RASURA_ID_BYTES];
    uint8_t order_count[4]; /* as in the order that carries it out */
    uint8_t subject[32];
} rasura_consent;

void rasura_heading_for(rasura_heading *out, rasura_purpose purpose);

/* Returns OK if a statement is the one whose SHA-256 is `approved`, and else SIGNATURE. */
RASURA_MUST_CHECK rasura_status rasura_statement_is(const uint8_t approved[RASURA_DIGEST_BYTES],
                                                    const void *statement, size_t length);

/* Writes the consent that `order` needs. */
void rasura_consent_for(rasura_consent *out, rasura_purpose purpose, const rasura_counted *order,
                        const uint8_t subject[32]);

/* Checks the present release key's signature over a statement, which must be in the ROM's own
 * memory. The signature is read once, in place. */
RASURA_MUST_CHECK rasura_status
rasura_statement_verify(const rasura_device *device, const void *statement, size_t length,
                        const uint8_t signature[RASURA_SLHDSA_SIGNATURE_BYTES]);

#ifdef __cplusplus
}
#endif

#endif
