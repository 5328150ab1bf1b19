// The rusty VM's interrupts: the console, the clock and random numbers.
#include "arch/rustyvm/machine.h"

#include "base/lexer.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/random.h>
#include <time.h>
#include <unistd.h>

enum { NANOSECONDS = 1000000000, LONGEST_LINE = 1 << 16 };

static uint64_t time_on(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * NANOSECONDS + (uint64_t)now.tv_nsec;
}

void ab_rvm_start_devices(RvmMachine *machine) {
    machine->start_time = time_on(CLOCK_MONOTONIC);
    machine->flushes_output =
        machine->simulation->trace || isatty(fileno(machine->simulation->output));
}

// The fewest digits that identify the nearest double, then zeros.
static void print_as_double(FILE *output, uint64_t number) {
    char text[32];
    int decimals = 0;
    while (snprintf(text, sizeof text, "%#.*e", decimals, (double)number) > 0 &&
           strtod(text, NULL) != (double)number)
        decimals++;
    const int zeros = (int)strtol(strchr(text, 'e') + 1, NULL, 10) - decimals;
    (void)fprintf(output, "%c%.*s%.*d", text[0], decimals, text + 2, zeros, 0);
}

static void print_memory(const RvmMachine *machine, uint64_t address, uint64_t size) {
    (void)fwrite(ab_rvm_memory(machine, address, size, "read"), 1, size,
                 machine->simulation->output);
}

static void print_string(const RvmMachine *machine, uint64_t address) {
    const char *string = (const char *)ab_rvm_memory(machine, address, 1, "read");
    const size_t length = strnlen(string, machine->memory_size - address);
    ab_rvm_memory(machine, address, length + 1, "read");
    print_memory(machine, address, length);
}

static void print(const RvmMachine *machine, RvmInterrupt service) {
    FILE *output = machine->simulation->output;
    const uint64_t value = machine->registers[RVM_PRINT];
    switch (service) {
    case RVM_PRINT_SIGNED: (void)fprintf(output, "%" PRId64, (int64_t)value); break;
    case RVM_PRINT_UNSIGNED: (void)fprintf(output, "%" PRIu64, value); break;
    case RVM_PRINT_FLOAT: print_as_double(output, value); break;
    case RVM_PRINT_BYTE: (void)putc((uint8_t)value, output); break;
    case RVM_PRINT_STRING: print_string(machine, value); break;
    default: print_memory(machine, value, machine->registers[RVM_R1]); break;
    }
    if (machine->flushes_output)
        (void)fflush(output);
    if (ferror(output))
        ab_fail_as(FAULT_SYSTEM, "cannot write the program's output: %s", strerror(errno));
}

// Input is not buffered, so that asking whether there is any gives a true answer.
static uint64_t read_input(const RvmMachine *machine, void *bytes, uint64_t size) {
    (void)fflush(machine->simulation->output);
    const ssize_t count = read(fileno(machine->simulation->input), bytes, size);
    if (count < 0)
        ab_fail_as(FAULT_SYSTEM, "cannot read the program's input: %s", strerror(errno));
    return (uint64_t)count;
}

static bool parse_number(Text text, bool is_signed, uint64_t *number) {
    while (text.length && isspace((uint8_t)text.start[text.length - 1]))
        text.length--;
    while (text.length && isspace((uint8_t)*text.start))
        text = ab_text_from(text, 1);
    const bool negative = is_signed && text.length && *text.start == '-';
    if (negative || (text.length && *text.start == '+'))
        text = ab_text_from(text, 1);
    uint64_t magnitude;
    if (text.length == 0 || !ab_read_digits(&text, 10, &magnitude) || text.length != 0 ||
        (is_signed && magnitude > (uint64_t)INT64_MAX + negative))
        return false;
    *number = negative ? -magnitude : magnitude;
    return true;
}

// These three return the new value of `error`.

static uint64_t read_number(RvmMachine *machine, bool is_signed) {
    Buffer *line = &machine->line;
    line->count = 0;
    for (char byte = 0; byte != '\n' && read_input(machine, &byte, 1);)
        if (line->count < LONGEST_LINE)
            ab_append(line, &byte, 1);
    if (line->count == 0)
        return RVM_END_OF_FILE;
    const bool valid =
        line->count < LONGEST_LINE &&
        parse_number((Text){line->items, line->count}, is_signed, &machine->registers[RVM_INPUT]);
    return valid ? RVM_NO_ERROR : RVM_INVALID_INPUT;
}

static uint64_t read_byte(RvmMachine *machine) {
    uint8_t byte;
    if (!read_input(machine, &byte, 1))
        return RVM_END_OF_FILE;
    machine->registers[RVM_INPUT] = byte;
    return RVM_NO_ERROR;
}

static uint64_t read_bytes(RvmMachine *machine) {
    const uint64_t wanted = machine->registers[RVM_R2];
    uint8_t *bytes = ab_rvm_memory(machine, machine->registers[RVM_R1], wanted, "write");
    const uint64_t count = read_input(machine, bytes, wanted);
    machine->registers[RVM_INPUT] = count;
    return count == wanted && count != 0 ? RVM_NO_ERROR : RVM_END_OF_FILE;
}

static bool has_input(const RvmMachine *machine) {
    (void)fflush(machine->simulation->output);
    struct pollfd input = {.fd = fileno(machine->simulation->input), .events = POLLIN};
    return poll(&input, 1, 0) > 0 && (input.revents & POLLIN);
}

static void sleep_for(const RvmMachine *machine, uint64_t nanoseconds) {
    (void)fflush(machine->simulation->output);
    struct timespec left = {(time_t)(nanoseconds / NANOSECONDS), (long)(nanoseconds % NANOSECONDS)};
    while (nanosleep(&left, &left) != 0 && errno == EINTR)
        continue;
}

static _Noreturn void refuse(const RvmMachine *machine, RvmInterrupt service, const char *name) {
    ab_rvm_fault(machine, "interrupt %u (%s) is refused: programs reach only the console", service,
                 name);
}

void ab_rvm_interrupt(RvmMachine *machine) {
    uint64_t *r1 = &machine->registers[RVM_R1];
    uint64_t *error = &machine->registers[RVM_ERROR];
    const RvmInterrupt service = (uint8_t)machine->registers[RVM_INT];
    switch (service) {
    case RVM_PRINT_SIGNED:
    case RVM_PRINT_UNSIGNED:
    case RVM_PRINT_FLOAT:
    case RVM_PRINT_BYTE:
    case RVM_PRINT_STRING:
    case RVM_PRINT_BYTES: print(machine, service); break;
    case RVM_READ_SIGNED: *error = read_number(machine, true); break;
    case RVM_READ_UNSIGNED: *error = read_number(machine, false); break;
    case RVM_READ_BYTE: *error = read_byte(machine); break;
    case RVM_READ_BYTES: *error = read_bytes(machine); break;
    case RVM_HAS_INPUT: *r1 = has_input(machine); break;
    case RVM_RANDOM:
        if (getrandom(r1, sizeof *r1, 0) < 0)
            ab_fail_as(FAULT_SYSTEM, "cannot get a random number: %s", strerror(errno));
        break;
    case RVM_CLOCK: *r1 = time_on(CLOCK_REALTIME); break;
    case RVM_ELAPSED: *r1 = time_on(CLOCK_MONOTONIC) - machine->start_time; break;
    case RVM_SLEEP: sleep_for(machine, *r1); break;
    case RVM_FLUSH: (void)fflush(machine->simulation->output); break;
    case RVM_STORAGE_READ: refuse(machine, service, "storage read");
    case RVM_STORAGE_WRITE: refuse(machine, service, "storage write");
    case RVM_TERMINAL: refuse(machine, service, "terminal");
    case RVM_HOST_FILE: refuse(machine, service, "host file");
    default: ab_rvm_fault(machine, "there is no interrupt %u", service);
    }
}
