// What a description needs to know of a processor: its registers. Each arch/NAME/registers.c fills
// in one table. The later layers have tables of their own.
#ifndef ABIDE_CONVENTION_ARCHITECTURE_H
#define ABIDE_CONVENTION_ARCHITECTURE_H

#include "ctype/type.h"

typedef abide_reg Reg;
#define NO_REG ABIDE_NO_REG

enum { MAX_REGISTERS = 384 };

typedef enum RegisterClass {
    CLASS_INTEGER,
    CLASS_FLOAT, // vectors too
    CLASS_X87,
    CLASS_MMX,
    CLASS_PREDICATE, // masks and condition fields too
    CLASS_BRANCH,
    CLASS_SPECIAL,
} RegisterClass;

typedef struct Register {
    char name[12];
    uint8_t class_of; // a RegisterClass
    uint8_t size;     // the most bytes that it holds
    bool is_constant;
} Register;

// Another name for a register. One with a size is its name while it holds that many bytes.
typedef struct RegisterAlias {
    char name[8];
    Reg reg;
    uint8_t size;
} RegisterAlias;

// Where C on a processor departs from the plainest data model, unless a description says otherwise.
typedef struct UsualTypes {
    LongDouble long_double;
    BitFieldRules bit_fields;
    uint8_t wide_align;   // 0 for 8
    uint8_t vector_align; // 0 for 64
    bool char_is_unsigned;
    bool wchar_is_unsigned;
} UsualTypes;

typedef struct Architecture {
    const char *name;
    const char *platform_convention; // what its programs use unless told otherwise
    const Register *registers;
    const RegisterAlias *aliases;
    uint16_t register_count;
    uint16_t alias_count;
    Reg stack_pointer;
    uint8_t word_size;
    bool call_pushes;  // the call instruction pushes the return address...
    Reg link_register; // ...or else puts it here
    UsualTypes usual_types;
    // The ways into a kernel, as a description's `enter` names them; NULL ends the list.
    const char *kernel_entries[3];
    const char *thread_pointer; // as lifted code names it, or NULL
} Architecture;

// All of them, ended by NULL; and the one that this library runs on, or NULL.
extern const Architecture *const ab_architectures[];
extern const Architecture *const ab_host_architecture;

const Architecture *ab_architecture_find(Text name);

// By name or alias; NO_REG if there is none.
Reg ab_register_find(const Architecture *architecture, Text name);

// The name of `reg` while it holds `size` bytes: xmm0 is ymm0 with 32.
const char *ab_register_name_for(const Architecture *architecture, Reg reg, uint32_t size);

static inline RegisterClass ab_register_class(const Architecture *architecture, Reg reg) {
    return (RegisterClass)architecture->registers[reg].class_of;
}

typedef struct RegSet {
    uint64_t words[MAX_REGISTERS / 64];
} RegSet;

static inline bool ab_regset_has(const RegSet *set, Reg reg) {
    return (set->words[reg / 64] >> (reg % 64) & 1) != 0;
}

static inline void ab_regset_add(RegSet *set, Reg reg) {
    set->words[reg / 64] |= UINT64_C(1) << (reg % 64);
}

static inline void ab_regset_remove(RegSet *set, Reg reg) {
    set->words[reg / 64] &= ~(UINT64_C(1) << (reg % 64));
}

#endif
