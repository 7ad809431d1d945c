/* The only caller of a port's `program`. */
#include "base/bound.h"
#include "flash/shape.h"

void rasura_writer_start(rasura_writer *writer, const rasura_port *port, uint8_t *flash)
{
    writer->port = port;
    writer->at = flash;
    writer->held = 0;
    writer->status = port->write_bytes > sizeof writer->unit ? RASURA_ERROR_UNSUPPORTED : RASURA_OK;
}

rasura_status rasura_writer_put(rasura_writer *writer, const void *data, size_t length)
{
    const rasura_port *port = PORT_OF(writer);
    const uint8_t *next = data;
    while (length && writer->status == RASURA_OK) {
        /* Whole units go straight from the caller. */
        const uint8_t *from = next;
        size_t ready = writer->held ? 0 : length & ~(unit_of(port) - 1);
        next += ready;
        length -= ready;
        if (!ready) {
            writer->unit[writer->held++] = *next++;
            length--;
            if (writer->held < unit_of(port)) {
                continue;
            }
            from = writer->unit;
            ready = writer->held;
            writer->held = 0;
        }
        writer->status = port->program(port->context, writer->at, from, ready);
        writer->at += ready;
    }
    return writer->status;
}

void rasura_writer_skip(rasura_writer *writer, size_t length)
{
    const uint8_t erased = RASURA_ERASED;
    while (length && writer->status == RASURA_OK) {
        const size_t whole = writer->held ? 0 : length & ~(unit_of(PORT_OF(writer)) - 1);
        writer->at += whole;
        length -= whole;
        if (length) {
            rasura_writer_put(writer, &erased, 1);
            length--;
        }
    }
}

rasura_status rasura_writer_finish(rasura_writer *writer)
{
    const rasura_port *port = PORT_OF(writer);
    if (writer->held && writer->status == RASURA_OK) {
        while (writer->held < unit_of(port)) {
            writer->unit[writer->held++] = RASURA_ERASED;
        }
        writer->status = port->program(port->context, writer->at, writer->unit, writer->held);
        writer->at += writer->held;
        writer->held = 0;
    }
    rasura_wipe(writer->unit, sizeof writer->unit);
    return writer->status;
}

rasura_status rasura_flash_write(const rasura_port *port, uint8_t *flash, const void *data,
                                 size_t length)
{
    rasura_writer writer;
    rasura_writer_start(&writer, port, flash);
    rasura_writer_put(&writer, data, length);
    return rasura_writer_finish(&writer);
}
