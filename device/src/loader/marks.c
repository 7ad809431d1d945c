/* The tamper mark: a slot that has once failed its check is not trusted again for passing it. */
#include "base/internal.h"
#include "session.h"

/* An install or an erasure retires the slot before it touches it, so a cut in either gives
 * NOT_FOUND. A sagging supply can misread flash, which is why one failure is not enough. */
rasura_status rasura_marks_after_check(const rasura_device *device, rasura_status status)
{
    if (status == RASURA_ERROR_DIGEST) {
        rasura_installation current;
        status = rasura_install_verify(&current, device);
    }
    if (status == RASURA_ERROR_DIGEST) {
        RASURA_IGNORE(rasura_state_mark(device, 0, RASURA_MARK_TAMPERED)); /* refused anyway */
    }
    return status;
}
