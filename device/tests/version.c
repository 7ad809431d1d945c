/* CMake defines PACKAGE_MAJOR, PACKAGE_MINOR and PACKAGE_PATCH from pyproject.toml. */
#include "rasura/status.h"
#include "support/check.h"

int main(void)
{
    CHECK(RASURA_VERSION == (PACKAGE_MAJOR << 16 | PACKAGE_MINOR << 8 | PACKAGE_PATCH));
    return 0;
}
