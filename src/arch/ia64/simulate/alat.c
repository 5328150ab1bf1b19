// The advanced load address table, which says whether memory has changed since an advanced load.
#include "arch/ia64/simulate/machine.h"

static bool names_float(const Ia64Instruction *in) {
    return in->operation == IA64_LDF || in->operation == IA64_LDFP ||
           in->operation == IA64_CHK_A_F || in->operation == IA64_INVALA_E_F;
}

uint64_t ab_ia64_alat_tag(const Machine *machine, const Ia64Instruction *in) {
    if (names_float(in))
        return (uint64_t)physical_float(machine, in->r1) * 2 + 1;
    return (in->r1 < IA64_FIRST_STACKED ? in->r1 : machine->stack.depth + in->r1) * 2;
}

// The number of entries if none has the tag.
static uint32_t index_of(const Alat *alat, uint64_t tag) {
    uint32_t index = 0;
    while (index < alat->count && alat->entries[index].tag != tag)
        index++;
    return index;
}

bool ab_ia64_alat_has(const Alat *alat, uint64_t tag) {
    return index_of(alat, tag) < alat->count;
}

bool ab_ia64_alat_remove(Alat *alat, uint64_t tag) {
    const uint32_t index = index_of(alat, tag);
    if (index == alat->count)
        return false;
    alat->entries[index] = alat->entries[--alat->count];
    return true;
}

// A full table may lose any entry.
void ab_ia64_alat_add(Alat *alat, uint64_t tag, uint64_t address, uint32_t size) {
    ab_ia64_alat_remove(alat, tag);
    alat->count = AB_MIN(alat->count + 1, (uint32_t)AB_COUNT(alat->entries));
    alat->entries[alat->count - 1] = (struct AlatEntry){tag, address, size};
}

void ab_ia64_alat_invalidate(Alat *alat, uint64_t address, uint32_t size) {
    for (uint32_t i = alat->count; i-- > 0;)
        if (address - alat->entries[i].address < alat->entries[i].size ||
            alat->entries[i].address - address < size)
            alat->entries[i] = alat->entries[--alat->count];
}
