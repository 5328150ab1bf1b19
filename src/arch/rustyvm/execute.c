// Executes the rusty VM's instructions. `perform` says once what each one does, and is used twice:
//
// - `run_quickly` inlines it for every opcode, so that only that opcode's work is left. It decodes
//   from memory each time, which costs little and lets programs change their own code;
// - `step_carefully` takes what is left: malformed instructions, those that name pc, and everything
//   while a trace or counts are wanted.
#include "arch/rustyvm/machine.h"

#include <inttypes.h>
#include <math.h>

// An address at which nothing can be fetched, so that exiting needs no test of its own.
#define NOWHERE UINT64_MAX

// What performing one instruction works with.
typedef struct Step {
    RvmMachine *machine;
    uint64_t *registers;
    uint32_t width;
    bool counts; // the bytes of the stack that it touches
} Step;

// Memory and operands

RVM_INLINE uint8_t *memory_at(Step step, uint64_t address, uint32_t width, const char *access) {
    if (__builtin_expect(address > step.machine->memory_size - width, false))
        return ab_rvm_memory(step.machine, address, width, access);
    return step.machine->memory + address;
}

RVM_INLINE void count_access(Step step, uint64_t *stack_bytes, uint64_t address, uint64_t size) {
    if (step.counts && address >= step.registers[RVM_STP])
        *stack_bytes += size;
}

RVM_INLINE uint64_t load(Step step, uint64_t address, uint32_t width) {
    count_access(step, &step.machine->counts.stack_bytes_read, address, width);
    const uint8_t *bytes = memory_at(step, address, width, "read");
    // Reading more than was stored would stall the host.
    uint64_t value = 0;
    if (width == 8)
        memcpy(&value, bytes, 8);
    else if (width == 4)
        memcpy(&value, bytes, 4);
    else
        value = width == 1 ? bytes[0] : (uint64_t)(bytes[0] | bytes[1] << 8);
    return value;
}

RVM_INLINE void store(Step step, uint64_t address, uint32_t width, uint64_t value) {
    count_access(step, &step.machine->counts.stack_bytes_written, address, width);
    uint8_t *bytes = memory_at(step, address, width, "write");
    if (width == 8)
        memcpy(bytes, &value, 8);
    else if (width == 4)
        memcpy(bytes, &value, 4);
    else if (width == 2)
        memcpy(bytes, &value, 2);
    else
        *bytes = (uint8_t)value;
}

RVM_INLINE uint64_t address_of(Step step, RvmOperand operand) {
    return operand.kind == RVM_AT_REG ? step.registers[operand.value] : operand.value;
}

RVM_INLINE uint64_t get(Step step, RvmOperand operand) {
    if (operand.kind == RVM_REG)
        return rvm_low_bytes(step.registers[operand.value], step.width);
    return operand.kind == RVM_IMM ? operand.value
                                   : load(step, address_of(step, operand), step.width);
}

RVM_INLINE void put(Step step, RvmOperand operand, uint64_t value) {
    if (operand.kind == RVM_REG)
        step.registers[operand.value] = value;
    else
        store(step, address_of(step, operand), step.width, value);
}

RVM_INLINE void copy_block(Step step, uint64_t size) {
    const uint64_t to = step.registers[RVM_R1];
    const uint64_t from = step.registers[RVM_R2];
    count_access(step, &step.machine->counts.stack_bytes_read, from, size);
    count_access(step, &step.machine->counts.stack_bytes_written, to, size);
    const uint8_t *source = ab_rvm_memory(step.machine, from, size, "read");
    memmove(ab_rvm_memory(step.machine, to, size, "write"), source, size);
}

// Arithmetic

RVM_INLINE void set_flags(Step step, uint64_t result, bool carry, bool overflow) {
    step.registers[RVM_ZF] = result == 0;
    step.registers[RVM_SF] = result >> 63;
    step.registers[RVM_RF] = 0;
    step.registers[RVM_CF] = carry;
    step.registers[RVM_OF] = overflow;
}

RVM_INLINE uint64_t add(Step step, uint64_t left, uint64_t right) {
    const uint64_t sum = left + right;
    set_flags(step, sum, sum < left, ((left ^ sum) & (right ^ sum)) >> 63);
    return sum;
}

RVM_INLINE uint64_t subtract(Step step, uint64_t left, uint64_t right) {
    const uint64_t difference = left - right;
    set_flags(step, difference, left < right, ((left ^ right) & (left ^ difference)) >> 63);
    return difference;
}

// Working in the top bytes of a word gives the flags of the narrower width.
RVM_INLINE void inc_or_dec(Step step, RvmOperation operation, RvmOperand operand) {
    const uint32_t shift = 64 - 8 * step.width;
    const uint64_t value = get(step, operand) << shift;
    const uint64_t one = UINT64_C(1) << shift;
    const uint64_t result =
        operation == RVM_INC ? add(step, value, one) : subtract(step, value, one);
    put(step, operand, result >> shift);
}

// A register is cut to the width only when it is compared with another.
RVM_INLINE void compare(Step step, RvmOperand left, RvmOperand right) {
    const bool mixed = left.kind != right.kind;
    subtract(step, mixed && left.kind == RVM_REG ? step.registers[left.value] : get(step, left),
             mixed && right.kind == RVM_REG ? step.registers[right.value] : get(step, right));
}

RVM_INLINE uint64_t divide(Step step, RvmOperation operation, uint64_t left, uint64_t right) {
    const bool wants_quotient = operation == RVM_IDIV;
    if (right == 0) {
        step.registers[RVM_ERROR] = RVM_DIVISION_BY_ZERO;
        return left;
    }
    const uint64_t result = wants_quotient ? left / right : left % right;
    set_flags(step, result, false, false);
    step.registers[RVM_RF] = wants_quotient ? left % right : 0;
    return result;
}

// The float instructions convert integers to doubles and back; they do not take IEEE bits.
static uint64_t float_result(uint64_t *registers, double result) {
    registers[RVM_ZF] = result == 0;
    registers[RVM_SF] = !(result >= 0); // a NaN is negative, as on x86-64
    registers[RVM_RF] = (bool)isnan(result);
    registers[RVM_CF] = result == INFINITY;
    registers[RVM_OF] = result == -INFINITY;
    if (result >= 0x1p64)
        return UINT64_MAX;
    return result > 0 ? (uint64_t)result : 0;
}

RVM_INLINE uint64_t calculate(Step step, RvmOperation operation, uint64_t left, uint64_t right) {
    uint64_t result;
    switch (operation) {
    case RVM_IADD: return add(step, left, right);
    case RVM_ISUB: return subtract(step, left, right);
    case RVM_IMUL: {
        const bool carry = __builtin_mul_overflow(left, right, &result);
        set_flags(step, result, carry, (left ^ right ^ result) >> 63);
        return result;
    }
    case RVM_IDIV:
    case RVM_IMOD: return divide(step, operation, left, right);
    case RVM_FADD: return float_result(step.registers, (double)left + (double)right);
    case RVM_FSUB: return float_result(step.registers, (double)left - (double)right);
    case RVM_FMUL: return float_result(step.registers, (double)left * (double)right);
    case RVM_FDIV: return float_result(step.registers, (double)left / (double)right);
    case RVM_FMOD: return float_result(step.registers, fmod((double)left, (double)right));
    case RVM_SHL: return left << (right & 63);
    case RVM_SHR: return left >> (right & 63);
    case RVM_SWPE: return __builtin_bswap64(left);
    case RVM_AND: result = left & right; break;
    case RVM_OR: result = left | right; break;
    case RVM_XOR: result = left ^ right; break;
    default: result = ~left; break;
    }
    set_flags(step, result, false, operation == RVM_XOR || operation == RVM_NOT);
    return result;
}

// The stack

static uint64_t exit_with(RvmMachine *machine, uint64_t status, const char *why) {
    (void)fflush(machine->simulation->output);
    (void)fprintf(machine->simulation->errors, "at address 0x%" PRIx64 ": %s\n", machine->address,
                  why);
    machine->registers[RVM_ERROR] = status;
    machine->has_exited = true;
    return NOWHERE;
}

// Whether a stack instruction may take stp to `top`, which is outside the free memory. A program
// may keep a stack among its own data, but one may not grow into the image from outside.
static __attribute__((cold)) bool allows_unusual_stack(RvmMachine *machine, uint64_t top) {
    if (top > machine->memory_size)
        exit_with(machine, RVM_STACK_OVERFLOW, "stack overflow: stp has left memory");
    else if (machine->registers[RVM_STP] >= machine->image_size)
        ab_rvm_fault(machine,
                     "the stack has run into the code, which ends at 0x%" PRIx64
                     " (--machine memory=BYTES gives it more room)",
                     machine->image_size);
    return !machine->has_exited;
}

// False if that has ended the program.
RVM_INLINE bool move_stack(Step step, uint64_t distance) {
    const uint64_t top = step.registers[RVM_STP] + distance;
    const bool unusual = top > step.machine->memory_size || top < step.machine->image_size;
    if (__builtin_expect(unusual, false) && !allows_unusual_stack(step.machine, top))
        return false;
    step.registers[RVM_STP] = top;
    return true;
}

RVM_INLINE bool push(Step step, uint64_t value, uint32_t width) {
    if (!move_stack(step, -(uint64_t)width))
        return false;
    store(step, step.registers[RVM_STP], width, value);
    return true;
}

RVM_INLINE bool pop(Step step, RvmOperand to) {
    const uint64_t top = step.registers[RVM_STP];
    if (to.kind == RVM_AT_REG)
        to = (RvmOperand){RVM_AT_IMM, step.registers[to.value]};
    // Once stp has moved, the load no longer counts as one from the stack.
    count_access(step, &step.machine->counts.stack_bytes_read, top, step.width);
    if (!move_stack(step, step.width))
        return false;
    put(step, to, load(step, top, step.width));
    return true;
}

// Control

RVM_INLINE bool is_taken(const uint64_t *flags, RvmOperation jump) {
    switch (jump) {
    case RVM_JMPNZ: return !flags[RVM_ZF];
    case RVM_JMPZ: return flags[RVM_ZF];
    case RVM_JMPGR: return !flags[RVM_SF] && !flags[RVM_ZF];
    case RVM_JMPLE: return flags[RVM_SF] || flags[RVM_ZF];
    case RVM_JMPLT:
    case RVM_JMPSN: return flags[RVM_SF];
    case RVM_JMPGE:
    case RVM_JMPNSN: return !flags[RVM_SF];
    case RVM_JMPCR: return flags[RVM_CF];
    case RVM_JMPNCR: return !flags[RVM_CF];
    case RVM_JMPOF: return flags[RVM_OF];
    case RVM_JMPNOF: return !flags[RVM_OF];
    default: return true;
    }
}

// Returns the address of the instruction to run next; `next` is the one that follows.
RVM_INLINE uint64_t perform(RvmMachine *machine, RvmInstruction instruction, uint64_t next,
                            bool counts) {
    uint64_t *registers = machine->registers;
    const Step step = {machine, registers, instruction.width, counts};
    const RvmOperation operation = instruction.operation;
    const RvmOperand first = instruction.first;
    switch (operation) {
    case RVM_NOP: return next;
    case RVM_MOV: put(step, first, get(step, instruction.second)); return next;
    case RVM_MEMCPYB: copy_block(step, get(step, first)); return next;
    case RVM_INC:
    case RVM_DEC: inc_or_dec(step, operation, first); return next;
    case RVM_CMP: compare(step, first, instruction.second); return next;
    case RVM_PUSH: // a register takes a whole word, whatever the width
        return push(step, get(step, first), first.kind == RVM_REG ? 8 : step.width) ? next
                                                                                    : NOWHERE;
    case RVM_POP: return pop(step, first) ? next : NOWHERE;
    case RVM_PUSHSP: return move_stack(step, -get(step, first)) ? next : NOWHERE;
    case RVM_POPSP: return move_stack(step, get(step, first)) ? next : NOWHERE;
    case RVM_CALL: {
        const uint64_t target = get(step, first);
        return push(step, next, 8) ? target : NOWHERE;
    }
    case RVM_RET: return pop(step, (RvmOperand){RVM_REG, RVM_PC}) ? registers[RVM_PC] : NOWHERE;
    case RVM_INTR: ab_rvm_interrupt(machine); return next;
    case RVM_BREAKPOINT:
        return exit_with(machine, RVM_PERMISSION_DENIED, "a breakpoint, with no debugger");
    case RVM_EXIT: machine->has_exited = true; return NOWHERE;
    default: break;
    }
    if (operation >= RVM_JMP)
        return is_taken(registers, operation) ? first.value : next;
    registers[RVM_R1] = calculate(step, operation, registers[RVM_R1], registers[RVM_R2]);
    return next;
}

// The quick way

RVM_INLINE bool is_ordinary(RvmOperand operand) {
    return !rvm_names_register(operand) ||
           (operand.value < RVM_REGISTER_COUNT && operand.value != RVM_PC);
}

// Advances `*address`, unless the instruction there needs care.
RVM_INLINE bool step_quickly(RvmMachine *machine, RvmInstruction form, const uint8_t *bytes,
                             uint64_t *address) {
    if (form.sized && !rvm_is_width(bytes[1]))
        return false;
    const RvmInstruction instruction = rvm_decode(form, bytes);
    if (!is_ordinary(instruction.first) || !is_ordinary(instruction.second))
        return false;
    *address = perform(machine, instruction, *address + rvm_length(instruction), false);
    return true;
}

#define STEP_QUICKLY(opcode, ...)                                                                  \
    case opcode:                                                                                   \
        if (step_quickly(machine, (RvmInstruction)RVM_FORM(__VA_ARGS__), memory + address,         \
                         &address))                                                                \
            continue;                                                                              \
        break;

// Returns the first address that it cannot deal with.
static uint64_t run_quickly(RvmMachine *machine, uint64_t address) {
    const uint8_t *memory = machine->memory;
    const uint64_t last = machine->memory_size - RVM_LONGEST_INSTRUCTION;
    while (address <= last) {
        machine->address = address;
        switch (memory[address]) {
            EACH_RVM_OPCODE(STEP_QUICKLY)
        default: break;
        }
        break;
    }
    return address;
}

// The careful way

static void check_register(const RvmMachine *machine, RvmOperand operand) {
    if (rvm_names_register(operand) && operand.value >= RVM_REGISTER_COUNT)
        ab_rvm_fault(machine, "bad operand: there is no register %" PRIu64, operand.value);
}

static RvmInstruction fetch(RvmMachine *machine, uint64_t address) {
    if (address >= machine->memory_size)
        ab_rvm_fault(machine, "control goes to 0x%" PRIx64 ", which is outside memory", address);
    machine->address = address;
    const uint8_t *bytes = machine->memory + address;
    if (bytes[0] >= RVM_OPCODE_COUNT)
        ab_rvm_fault(machine, "bad opcode 0x%02x", bytes[0]);
    if (ab_rvm_forms[bytes[0]].sized && !rvm_is_width(bytes[1]))
        ab_rvm_fault(machine, "bad operand: the width is %u, not 1, 2, 4 or 8", bytes[1]);
    const RvmInstruction instruction = rvm_decode(ab_rvm_forms[bytes[0]], bytes);
    ab_rvm_memory(machine, address, rvm_length(instruction), "instruction");
    check_register(machine, instruction.first);
    check_register(machine, instruction.second);
    return instruction;
}

static void observe(RvmMachine *machine, RvmInstruction instruction) {
    machine->counts.instructions++;
    machine->counts.calls += instruction.operation == RVM_CALL;
    machine->counts.pushes += instruction.operation == RVM_PUSH;
    machine->counts.pops += instruction.operation == RVM_POP;
    if (!machine->simulation->trace)
        return;
    machine->line.count = 0;
    ab_rvm_print(&machine->line, instruction, NULL, NULL);
    (void)fprintf(machine->simulation->trace, "0x%06" PRIx64 "  %s\n", machine->address,
                  ab_buffer_string(&machine->line));
}

// Upstream's pc advances as operands are fetched, and some forms use the first operand before they
// fetch the second.
static bool uses_first_early(RvmInstruction instruction) {
    if (!rvm_names_register(instruction.second))
        return true;
    return instruction.operation == RVM_CMP &&
           (instruction.first.kind != RVM_REG || instruction.second.kind != RVM_REG);
}

static bool writes_pc(RvmInstruction instruction) {
    const RvmOperation operation = instruction.operation;
    return instruction.first.kind == RVM_REG && instruction.first.value == RVM_PC &&
           (operation == RVM_MOV || operation == RVM_POP || operation == RVM_INC ||
            operation == RVM_DEC);
}

static uint64_t step_carefully(RvmMachine *machine, uint64_t address) {
    RvmInstruction instruction = fetch(machine, address);
    observe(machine, instruction);
    const uint64_t next = address + rvm_length(instruction);
    const uint32_t second_length = rvm_operand_length(instruction.second, instruction.width);
    machine->registers[RVM_PC] = uses_first_early(instruction) ? next - second_length : next;
    machine->registers[RVM_LATER_PC] = next;
    if (rvm_names_register(instruction.second) && instruction.second.value == RVM_PC)
        instruction.second.value = RVM_LATER_PC;

    address = perform(machine, instruction, next, true);
    if (!writes_pc(instruction))
        return address;
    // An immediate is stepped over only after it has been moved.
    return machine->registers[RVM_PC] + (instruction.second.kind == RVM_IMM ? second_length : 0);
}

void ab_rvm_execute(RvmMachine *machine) {
    const bool observed = machine->simulation->trace || machine->simulation->stats;
    for (uint64_t address = machine->address; !machine->has_exited;) {
        if (!observed)
            address = run_quickly(machine, address);
        if (!machine->has_exited)
            address = step_carefully(machine, address);
    }
}
