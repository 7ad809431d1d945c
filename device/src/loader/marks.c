/* The tamper mark: a slot that has once failed its check is not trusted again for passing it. */
#include "base/internal.h"
#include "session.h"

uint8_t rasura_marks_read(const rasura_device *device)
{
    uint8_t record[RASURA_WORD_BYTES];
    if (!rasura_device_is_isolated(device)) {
        return 0;
    }
    const rasura_status status =
        rasura_journal_read(record, sizeof record, &device->journal, RASURA_RECORD_STATE);
    return status == RASURA_OK || status == RASURA_ERROR_NOT_FOUND ? record[0]
                                                                   : RASURA_MARK_TAMPERED;
}

rasura_status rasura_marks_write(const rasura_device *device, uint8_t marks)
{
    const uint8_t record[RASURA_WORD_BYTES] = {marks};
    if (!rasura_device_is_isolated(device) || rasura_marks_read(device) == marks) {
        return RASURA_OK;
    }
    return rasura_journal_write(&device->journal, RASURA_RECORD_STATE, record, sizeof record);
}

/* An install or an erasure retires the slot before it touches it, so a cut in either gives
 * NOT_FOUND. A sagging supply can misread flash, which is why one failure is not enough. */
rasura_status rasura_marks_after_check(const rasura_device *device, rasura_status status)
{
    if (status == RASURA_ERROR_DIGEST) {
        rasura_release release;
        status = rasura_install_verify(&release, device);
    }
    if (status == RASURA_ERROR_DIGEST) {
        RASURA_IGNORE(rasura_marks_write(device, RASURA_MARK_TAMPERED)); /* it is refused anyway */
    }
    return status;
}
