/* Whose a device is: the record by which its owner can take it back, and the order that hands it
 * on. Both need MAC orders. As in rasura/command.h, the structures are the format. */
#ifndef RASURA_OWNERSHIP_H
#define RASURA_OWNERSHIP_H

#include "rasura/package.h"

#ifdef __cplusplus
extern "C" {
#endif

enum {
    RASURA_OWN_RECORD_BYTES = 208 /* which the verifier seals, and the ROM only keeps */
};

/* WRITE_RECORD. The reply is empty. */
typedef struct rasura_record_order {
    rasura_counted order;
    uint8_t record[RASURA_OWN_RECORD_BYTES];
} rasura_record_order;

/* READ_RECORD. Anyone may ask, since the verifier that needs it has lost its keys. */
typedef struct rasura_record_question {
    rasura_tag tag;
    uint8_t nonce[32];
} rasura_record_question;

typedef struct rasura_record_answer {
    rasura_tag tag;
    uint8_t device_id[RASURA_ID_BYTES];
    uint8_t order_count[4];
    uint8_t release_key[RASURA_RELEASE_KEY_BYTES];
    uint8_t record[RASURA_OWN_RECORD_BYTES]; /* zeros until one is written */
    uint8_t mac[RASURA_DIGEST_BYTES];        /* see rasura_command_mac */
} rasura_record_answer;

/* TRANSFER. Its rasura_consent must have been approved during this visit. The reply is empty. */
typedef struct rasura_transfer_order {
    rasura_counted order;
    uint8_t purpose; /* RASURA_PURPOSE_RELEASE_KEY or RASURA_PURPOSE_NEW_OWNER */
    uint8_t subject[RASURA_RELEASE_KEY_BYTES];
} rasura_transfer_order;

void rasura_own_record_read(uint8_t out[RASURA_OWN_RECORD_BYTES], const rasura_device *device);

/* Spends the count of an order that has been opened, and keeps its record. */
RASURA_MUST_CHECK rasura_status rasura_own_record_write(const rasura_device *device,
                                                        const rasura_record_order *order);

#ifdef __cplusplus
}
#endif

#endif
