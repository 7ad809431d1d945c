#include "update/transfer.h"

#include "base/internal.h"
#include "rasura/sha256.h"

enum {
    MOST_MARKS = 32,
    HASHED_AT_ONCE = 4096
};

static const rasura_port *port_of(const rasura_updater *self)
{
    return self->config->port;
}

static uint8_t *ticket_place(const rasura_updater *self)
{
    return self->places.orders.start +
           rasura_flash_padded(port_of(self), sizeof(rasura_staged_order));
}

static uint8_t *mark_place(const rasura_updater *self, unsigned mark)
{
    return ticket_place(self) + rasura_flash_padded(port_of(self), sizeof(rasura_ticket)) +
           mark * rasura_flash_unit(port_of(self));
}

static unsigned mark_count(const rasura_updater *self)
{
    const size_t used = (size_t)(mark_place(self, 0) - self->places.orders.start);
    return (unsigned)smaller((self->places.orders.length - used) / rasura_flash_unit(port_of(self)),
                             MOST_MARKS);
}

/* How much of the package so many marks vouch for. */
static size_t vouched_for(const rasura_updater *self, unsigned marks)
{
    return marks ? smaller(self->size, (size_t)marks * (self->size / mark_count(self) + 1)) : 0;
}

/* After a failure of the flash only the marks can be believed, so it ends the transfer. */
static rasura_status unless_failed(rasura_updater *self, rasura_status status)
{
    if (status != RASURA_OK) {
        self->size = 0;
    }
    return status;
}

static rasura_status mark_progress(rasura_updater *self)
{
    const uint8_t mark = 0;
    const size_t written = self->reached - self->writer.held;
    while (self->marked < mark_count(self) && vouched_for(self, self->marked + 1U) <= written) {
        RASURA_TRY(rasura_flash_write(port_of(self), mark_place(self, self->marked++), &mark, 1));
    }
    return RASURA_OK;
}

static void go_on_from(rasura_updater *self, size_t offset)
{
    self->reached = self->erased = (uint32_t)offset;
    rasura_writer_start(&self->writer, port_of(self), self->places.package.start + offset);
}

static rasura_status allow_fresh_start(rasura_updater *self)
{
    const uint32_t hour = 3600;
    if (self->owed_seconds > (RASURA_FRESH_STARTS - 1) * hour) {
        return RASURA_ERROR_BUSY;
    }
    self->owed_seconds += hour;
    return RASURA_OK;
}

static void feed_watchdog(const rasura_updater *self)
{
    if (self->config->feed_watchdog) {
        self->config->feed_watchdog();
    }
}

static rasura_status clear_orders(rasura_updater *self)
{
    self->holds = self->wants_restart = self->marked = 0;
    return rasura_flash_erase(port_of(self), self->places.orders);
}

static rasura_status issue(rasura_updater *self, const rasura_ticket *ticket)
{
    RASURA_TRY(clear_orders(self));
    RASURA_TRY(rasura_flash_write(port_of(self), ticket_place(self), ticket, sizeof *ticket));
    return mark_progress(self);
}

/* The sector in which the marks end may hold a torn unit further on, so it is written again. */
static void resume(rasura_updater *self)
{
    const rasura_port *port = port_of(self);
    self->marked = 0;
    while (self->marked < mark_count(self) &&
           !rasura_flash_is_blank(port, mark_place(self, self->marked), rasura_flash_unit(port))) {
        self->marked++;
    }
    const size_t sure = vouched_for(self, self->marked);
    size_t from = 0;
    for (size_t next = 0; next <= sure && sure < self->size;) {
        from = next;
        next += rasura_flash_sector(port, self->places.package.start + next);
    }
    go_on_from(self, sure < self->size ? from : sure);
}

static int holds_bytes(const rasura_updater *self, const uint8_t *flash, const void *bytes,
                       size_t length)
{
    uint8_t stored[sizeof(rasura_staged_order)];
    return rasura_flash_read(port_of(self), stored, flash, length) == RASURA_OK &&
           rasura_equal(stored, bytes, length);
}

rasura_status rasura_transfer_open(rasura_updater *updater, const rasura_ticket *ticket)
{
    const uint32_t size = load_le32(ticket->size);
    const size_t header = (size_t)(mark_place(updater, 0) - updater->places.orders.start);
    if (size > updater->places.package.length || header > updater->places.orders.length) {
        return RASURA_ERROR_SPACE;
    }
    if (!holds_bytes(updater, ticket_place(updater), ticket, sizeof *ticket)) {
        RASURA_TRY(allow_fresh_start(updater));
        updater->size = size;
        go_on_from(updater, 0);
        return unless_failed(updater, issue(updater, ticket));
    }
    if (updater->size != size) {
        updater->size = size;
        resume(updater);
    }
    return RASURA_OK;
}

static rasura_status erase_next(rasura_updater *self)
{
    const rasura_region next = {self->places.package.start + self->erased, 1};
    feed_watchdog(self);
    self->erased += (uint32_t)rasura_flash_sector(port_of(self), next.start);
    return unless_failed(self, rasura_flash_erase(port_of(self), next));
}

rasura_status rasura_transfer_erase_ahead(rasura_updater *updater, unsigned most_sectors)
{
    for (; most_sectors && updater->erased < updater->size; most_sectors--) {
        RASURA_TRY(erase_next(updater));
    }
    return RASURA_OK;
}

static rasura_status append(rasura_updater *self, const uint8_t *data, size_t length)
{
    self->reached += (uint32_t)length;
    while (self->erased < self->reached) {
        RASURA_TRY(erase_next(self));
    }
    RASURA_TRY(rasura_writer_put(&self->writer, data, length));
    if (self->reached == self->size) {
        RASURA_TRY(rasura_writer_finish(&self->writer));
    }
    return mark_progress(self);
}

rasura_status rasura_updater_put(rasura_updater *updater, uint32_t offset, const uint8_t *data,
                                 size_t length)
{
    if (!updater->size) {
        return RASURA_ERROR_STATE;
    }
    if (offset > updater->size || length > updater->size - offset) {
        return RASURA_ERROR_MALFORMED;
    }
    const uint32_t known = updater->reached - offset; /* huge, for a piece that comes too early */
    return known < length ? unless_failed(updater, append(updater, data + known, length - known))
                          : RASURA_OK;
}

static int hashes_to(const rasura_updater *self, const uint8_t expected[RASURA_DIGEST_BYTES])
{
    const uint8_t *package = self->places.package.start;
    uint8_t digest[RASURA_DIGEST_BYTES];
    rasura_sha256 hash;
    rasura_sha256_init(&hash);
    for (size_t at = 0; at < self->size; at += HASHED_AT_ONCE) {
        const size_t length = smaller(HASHED_AT_ONCE, self->size - at);
        feed_watchdog(self);
        if (rasura_flash_readable(port_of(self), package + at, length) != RASURA_OK) {
            break;
        }
        rasura_sha256_update(&hash, package + at, length);
    }
    rasura_sha256_final(&hash, digest);
    return rasura_equal(digest, expected, sizeof digest);
}

rasura_status rasura_transfer_close(rasura_updater *updater, const rasura_staged_order *order)
{
    const rasura_port *port = port_of(updater);
    uint8_t *place = updater->places.orders.start;
    rasura_ticket ticket;
    if (!updater->size || updater->reached != updater->size ||
        load_le32(order->update.size) != updater->size) {
        return RASURA_ERROR_STATE;
    }
    if (holds_bytes(updater, place, order, sizeof *order)) {
        return RASURA_OK;
    }
    RASURA_TRY(unless_failed(
        updater, rasura_flash_read(port, &ticket, ticket_place(updater), sizeof ticket)));
    if (!hashes_to(updater, ticket.digest)) {
        RASURA_TRY(allow_fresh_start(updater));
        go_on_from(updater, 0);
        RASURA_TRY(unless_failed(updater, issue(updater, &ticket)));
        return RASURA_ERROR_DIGEST;
    }
    if (!rasura_flash_is_blank(port, place, rasura_flash_padded(port, sizeof *order))) {
        RASURA_TRY(allow_fresh_start(updater));
        RASURA_TRY(unless_failed(updater, issue(updater, &ticket)));
    }
    return rasura_flash_write(port, place, order, sizeof *order);
}

rasura_status rasura_transfer_replace(rasura_updater *updater, const void *bytes, size_t length)
{
    updater->size = 0;
    RASURA_TRY(clear_orders(updater));
    return rasura_flash_write(port_of(updater), updater->places.orders.start, bytes, length);
}
