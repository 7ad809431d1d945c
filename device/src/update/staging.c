#include "rasura/staging.h"

#include "flash/shape.h"

typedef char the_head_is_counted_right
    [sizeof(rasura_package) + RASURA_SLHDSA_SIGNATURE_BYTES == RASURA_PACKAGE_HEAD_BYTES ? 1 : -1];

static size_t largest_sector(size_t *smallest, const rasura_port *port, rasura_region region)
{
    size_t largest = 0;
    for (size_t at = 0, sector; at < region.length; at += sector) {
        sector = rasura_flash_sector(port, region.start + at);
        largest = sector > largest ? sector : largest;
        *smallest = smaller(*smallest, sector);
    }
    return largest;
}

/* How far the new image must lie ahead of the old one's copy. A swap saves the slot until its next
 * sector is safe. The last sector that it erases for that starts inside the slot's, on a multiple
 * of the smallest, and must end before what is left of the new image. */
static size_t least_lead(const rasura_port *port, rasura_region slot, rasura_region rest)
{
    if (RASURA_PLAIN_FLASH) {
        return port->page_bytes;
    }
    size_t smallest = SIZE_MAX;
    const size_t both =
        largest_sector(&smallest, port, slot) + largest_sector(&smallest, port, rest);
    return both - smallest;
}

void rasura_staging_divide(rasura_staging *out, const rasura_port *port, rasura_region slot,
                           rasura_region staging)
{
    const size_t first = rasura_flash_sector(port, staging.start);
    rasura_region rest = {staging.start + first, staging.length - first};
    out->orders.start = staging.start;
    out->orders.length = first;
    out->old_image = rest;
    const size_t lead = least_lead(port, slot, rest);
    for (size_t ahead = RASURA_PACKAGE_HEAD_BYTES; ahead < lead && rest.length;) {
        const size_t sector = rasura_flash_sector(port, rest.start);
        ahead += sector;
        rest.start += sector;
        rest.length -= sector;
    }
    out->package = rest;
}
