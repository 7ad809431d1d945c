/* version X.Y.Z: fails unless that is the version in the header. */
#include <stdio.h>
#include <string.h>

#include "rasura/status.h"
#include "support/check.h"

int main(int count, char **arguments)
{
    char ours[32];
    (void)snprintf(ours, sizeof ours, "%ld.%ld.%ld", RASURA_VERSION >> 16,
                   RASURA_VERSION >> 8 & 0xff, RASURA_VERSION & 0xff);
    CHECK(count == 2 && strcmp(arguments[1], ours) == 0);
    return 0;
}
