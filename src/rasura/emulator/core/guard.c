/* Who may touch each address: by the ROM guard, which also decides where the ROM is entered and
 * left, or by the chip's own locks. */
#include "internal.h"

#include <string.h>

enum {
    CROSSING_COST = 512 /* emptying the TLB takes about as long as this many instructions */
};

static const machine_cause no_objection = CAUSE_COUNT;

static bool has(const machine *m, machine_lock lock)
{
    return !(m->state->missing_locks & lock);
}

static bool identity_is_locked(const machine *m, const machine_region *identity)
{
    const uint32_t last_word = identity->address + identity->length - 4;
    return memcmp(bus_memory(m, identity, last_word), "\xff\xff\xff\xff", 4) != 0;
}

static machine_lock write_lock_of(const machine_region *region)
{
    if (region->kind == REGION_ROM || region->kind == REGION_IDENTITY) {
        return LOCK_ROM;
    }
    return region->kind == REGION_SLOT ? LOCK_SLOT : LOCK_PRIVATE;
}

/* An invented chip locks its ROM, and an identity that is complete. Without the guard its ROM may
 * still write that identity, since it has nowhere else to keep its owner. */
static bool is_write_locked(const machine *m, const machine_region *region, bool by_rom)
{
    const bool trusted = by_rom || !m->config.guarded;
    switch (region->kind) {
    case REGION_ROM:
        return true;
    case REGION_IDENTITY:
        return !trusted || ((m->config.guarded || !by_rom) && identity_is_locked(m, region));
    case REGION_SLOT:
        return !trusted;
    default:
        return false;
    }
}

static bool may_execute(const machine *m, const machine_region *region)
{
    return region->kind == REGION_ROM || region->kind == REGION_SLOT || !has(m, LOCK_EXECUTE) ||
           (m->config.code_in_ram && !region->in_flash);
}

static machine_cause guard_objection(const machine *m, const machine_region *region,
                                     uint32_t access, bool by_rom)
{
    const bool private = region->kind == REGION_PRIVATE || region->kind == REGION_PUF;
    if (private && has(m, LOCK_PRIVATE)) {
        if (access == UC_PROT_EXEC) {
            return CAUSE_PRIVATE_EXECUTE;
        }
        if (access == UC_PROT_WRITE && region->kind == REGION_PUF) {
            return CAUSE_PUF_WRITE;
        }
        if (!by_rom) {
            return access == UC_PROT_READ ? CAUSE_PRIVATE_READ : CAUSE_PRIVATE_WRITE;
        }
    }
    return access == UC_PROT_EXEC && !may_execute(m, region) ? CAUSE_NO_EXECUTE : no_objection;
}

static machine_cause objection(const machine *m, const machine_region *region, uint32_t access,
                               uint32_t address, bool by_rom)
{
    if (!region->in_flash && ram_is_off(m, address)) {
        return CAUSE_RAM_OFF;
    }
    if (region->in_flash && access == UC_PROT_WRITE && has(m, write_lock_of(region))) {
        const bool invented = m->config.chip != CHIP_NRF52840 || m->config.guarded;
        if (protection_locks(m, address) || (invented && is_write_locked(m, region, by_rom))) {
            return CAUSE_LOCKED_WRITE;
        }
    }
    if (region->in_flash && access != UC_PROT_WRITE && has(m, LOCK_PRIVATE) &&
        protection_hides(m, address)) {
        return access == UC_PROT_READ ? CAUSE_PRIVATE_READ : CAUSE_PRIVATE_EXECUTE;
    }
    return m->config.guarded ? guard_objection(m, region, access, by_rom) : no_objection;
}

static bool passes(machine *m, machine_cause cause, uint32_t access, uint32_t address)
{
    const bool by_guard = m->config.guarded && cause != CAUSE_RAM_OFF;
    if (cause != no_objection) {
        (access == UC_PROT_EXEC ? cpu_raise_at_branch : cpu_raise)(
            m, by_guard ? TRAP_VIOLATION : TRAP_FAULT, cause, address);
    }
    return cause == no_objection;
}

uint32_t guard_access(const machine *m, const machine_region *region, uint32_t address)
{
    uint32_t granted = 0;
    for (uint32_t access = UC_PROT_READ; access <= UC_PROT_EXEC; access <<= 1) {
        if (objection(m, region, access, address, m->chip->inside_rom) == no_objection) {
            granted |= access;
        }
    }
    return granted;
}

bool guard_allows(machine *m, const machine_region *region, uint32_t access, uint32_t address)
{
    return passes(m, objection(m, region, access, address, m->chip->inside_rom), access, address);
}

/* To take its power away is to write it, and a paused call has its stack there. */
bool guard_allows_losing(machine *m, const machine_region *region, uint32_t address)
{
    return !m->config.guarded ||
           passes(m, guard_objection(m, region, UC_PROT_WRITE, false), UC_PROT_WRITE, address);
}

/* It never has the ROM's rights, and may not change what the ROM is working on. */
static machine_cause dma_objection(const machine *m, const machine_region *region, uint32_t access,
                                   uint32_t address)
{
    if (!has(m, LOCK_DMA)) {
        return no_objection;
    }
    return in_guarded_rom(m) ? CAUSE_ROM_DMA : objection(m, region, access, address, false);
}

bool guard_dma(machine *m, uint32_t access, uint32_t address, uint8_t *bytes, uint32_t length)
{
    for (; length && m->trap.kind == TRAP_NONE; length--, address++, bytes++) {
        const machine_region *region = bus_region(m, address);
        if (!region || (region->in_flash && (has(m, LOCK_DMA) || access == UC_PROT_WRITE))) {
            cpu_raise(m, TRAP_FAULT, CAUSE_DMA_OUTSIDE_RAM, address);
        } else if (!passes(m, dma_objection(m, region, access, address), access, address)) {
            break;
        } else if (access == UC_PROT_READ) {
            *bytes = *bus_memory(m, region, address);
        } else {
            *bus_memory(m, region, address) = *bytes;
            bus_changed(m, region, address, 1);
        }
    }
    return m->trap.kind == TRAP_NONE;
}

static bool violate(machine *m, machine_cause cause, uint32_t target)
{
    cpu_raise_at_branch(m, TRAP_VIOLATION, cause, target);
    return false;
}

static void move(machine *m, bool inside)
{
    m->chip->inside_rom = inside;
    m->chip->booted |= !inside;
    nvic_time_masks(m);
    m->check_at = 0; /* an exception may have been waiting for the ROM */
}

bool guard_cross(machine *m, const code_block *block)
{
    const bool was_inside = m->chip->inside_rom;
    bool inside = block->in_rom;
    if (!m->config.guarded) {
        if (inside != was_inside) {
            move(m, inside);
        }
        return true;
    }
    if (was_inside && !inside) {
        return violate(m, CAUSE_ROM_EXIT, block->address);
    }
    /* A handler's return can set up an IT block, which would skip the gate's first instructions. */
    if (!was_inside && inside && has(m, LOCK_ENTRY) &&
        (block->address != m->config.rom_entry || in_it_block(m))) {
        return violate(m, CAUSE_ROM_ENTRY, block->address);
    }
    if (block->address == m->config.rom_exit) {
        const uint32_t target = register_read(m, UC_ARM_REG_LR) & ~1U;
        if (target - m->rom->address < m->rom->length) {
            m->current = *block;
            return violate(m, CAUSE_ROM_EXIT, target);
        }
        inside = false;
    }
    if (inside != was_inside) {
        move(m, inside);
        m->chip->busy += CROSSING_COST;
        m->config.unicorn.ctl(m->uc, UC_CTL_TLB_FLUSH);
    }
    return true;
}
