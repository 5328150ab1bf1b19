// Single instructions and stubs, which need no routine.
#include "binary/program.h"

// Outside the PLT, a jump through a slot is a function of its own if a symbol or the unwind data
// says so.
Address ab_through_stubs(const Binary *binary, Address address) {
    const BinarySection *section = ab_section_at(binary, address);
    if (!ab_section_is_code(section) || !binary->decoder->stub_slot)
        return address;
    const Address slot = binary->decoder->stub_slot(binary, section, address);
    const Address target = slot == NO_ADDRESS ? NO_ADDRESS : ab_pointer_at(binary, slot);
    if (target == NO_ADDRESS || section->kind == BINARY_STUBS)
        return target == NO_ADDRESS ? address : target;
    const BinarySymbol *own = ab_symbol_at(binary, address);
    const BinarySymbol *other = ab_symbol_at(binary, target);
    const UnwindRange *range = ab_unwind_range_at(binary, address);
    const bool is_stub = other && other->is_global && !(range && range->start == address) &&
                         (!own || strcmp(own->name, other->name) == 0);
    return is_stub ? target : address;
}

void ab_describe_reference(Buffer *out, const Binary *binary, Address address) {
    const BinarySection *section = ab_section_at(binary, address);
    const Address target =
        section && section->kind == BINARY_SLOTS ? ab_pointer_at(binary, address) : NO_ADDRESS;
    ab_describe_address(out, binary,
                        target != NO_ADDRESS ? target : ab_through_stubs(binary, address));
    if (target != NO_ADDRESS)
        ab_append_string(out, "@got");
}

MachineInstruction ab_decode_at(const Binary *binary, Address address) {
    const BinarySection *section = ab_section_at(binary, address);
    MachineInstruction instruction = {.address = address, .test = NO_TEST};
    if (section && section->bytes)
        binary->decoder->decode(binary, section, &(DecodeCache){0}, &instruction);
    else
        instruction.flow = FLOW_INVALID;
    return instruction;
}

void ab_disassemble(Buffer *out, const Binary *binary, Address address) {
    const MachineInstruction instruction = ab_decode_at(binary, address);
    if (instruction.flow == FLOW_INVALID)
        ab_append_string(out, "(bad)");
    else
        binary->decoder->print(out, binary, ab_section_at(binary, address), &instruction);
}
