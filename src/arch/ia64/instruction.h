// Itanium's instructions, decoded. A bundle is 128 bits: a template, which gives each of three
// 41-bit slots a unit and says where instruction groups stop, and the slots. Fields have the
// numbers that Intel's manual gives them: in `add r1=r2,r3`, `r1` is the target.
#ifndef ABIDE_ARCH_IA64_INSTRUCTION_H
#define ABIDE_ARCH_IA64_INSTRUCTION_H

#include "base/text.h"

__extension__ typedef unsigned __int128 Uint128;

enum { IA64_SYSTEM_CALL = 0x100000 }; // the immediate of Linux's `break`
enum { IA64_BUNDLE_BYTES = 16, IA64_SLOTS = 3, IA64_FIRST_STACKED = 32, IA64_MAX_FRAME = 96 };

#define IA64_ROTATING_PREDICATES (~UINT64_C(0xffff)) // p16-p63

// Bits of the user mask.
enum { MASK_BIG_ENDIAN = 2, MASK_ALIGNMENT = 8, MASK_LOW_FLOATS = 16, MASK_HIGH_FLOATS = 32 };

// What an instruction does. Forms that differ in a completer, or in taking an immediate for r2,
// are one operation.
// clang-format off
typedef enum Ia64Operation {
    IA64_ILLEGAL,    // a reserved template or encoding
    IA64_NOP,        // hints, fences and branch predictions too
    IA64_PRIVILEGED,
    IA64_SYSTEM,     // open to user code, but about the operating system's state
    IA64_BREAK,

    IA64_ADD, IA64_ADDP4, IA64_SUB, IA64_LOGIC, IA64_SHLADD, IA64_SHLADDP4,
    IA64_SHL, IA64_SHR, IA64_SHRP, IA64_EXTR, IA64_DEP, IA64_DEP_Z, IA64_SXT, IA64_ZXT,
    IA64_CMP, IA64_TBIT, IA64_TNAT, IA64_TF,

    IA64_CZX, IA64_POPCNT, IA64_CLZ, IA64_MPY4, IA64_MPYSHL4, IA64_PADD, IA64_PSUB, IA64_PAVG,
    IA64_PAVGSUB, IA64_PCMP, IA64_PSHLADD, IA64_PSHRADD, IA64_PMPY, IA64_PMPYSHR, IA64_MIX,
    IA64_PACK, IA64_UNPACK, IA64_PMIN, IA64_PMAX, IA64_PSAD, IA64_MUX1, IA64_MUX2, IA64_PSHL,
    IA64_PSHR,

    IA64_FROM_IP, IA64_FROM_BR, IA64_TO_BR, IA64_FROM_PR, IA64_TO_PR, IA64_TO_PR_ROT, IA64_FROM_AR,
    IA64_TO_AR, IA64_FROM_UM, IA64_TO_UM, IA64_SUM, IA64_RUM, IA64_FROM_CPUID,

    IA64_LD, IA64_ST, IA64_LDF, IA64_LDFP, IA64_STF, IA64_LD16, IA64_ST16, IA64_LFETCH,
    IA64_CMPXCHG, IA64_CMP8XCHG16, IA64_XCHG, IA64_FETCHADD, IA64_PROBE, IA64_SYNC_I,
    IA64_CHK_S, IA64_CHK_S_F, IA64_CHK_A, IA64_CHK_A_F, IA64_INVALA, IA64_INVALA_E, IA64_INVALA_E_F,

    IA64_ALLOC, IA64_FLUSHRS, IA64_LOADRS, IA64_COVER, IA64_CLRRRB, IA64_CLRRRB_PR,
    IA64_BR, IA64_BR_CALL, IA64_BR_RET, IA64_BR_CLOOP, IA64_BR_CTOP, IA64_BR_CEXIT, IA64_BR_WTOP,
    IA64_BR_WEXIT,

    IA64_GETF, IA64_SETF, IA64_FMA, IA64_FMS, IA64_FNMA, IA64_XMA, IA64_FSELECT, IA64_FCMP,
    IA64_FCLASS, IA64_FRCPA, IA64_FRSQRTA, IA64_FMINMAX, IA64_FMERGE, IA64_FCVT_FX, IA64_FCVT_XF,
    IA64_FLOGIC, IA64_FPACK, IA64_FSWAP, IA64_FMIX, IA64_FSXT, IA64_FPCMP, IA64_FSETC, IA64_FCLRF,
    IA64_FCHKF,
} Ia64Operation;

// The values of `variant`, `type` and `size`, by operation.
enum { LOGIC_AND, LOGIC_ANDCM, LOGIC_OR, LOGIC_XOR };
enum { SHIFT_UNSIGNED, SHIFT_SIGNED };
enum { RELATION_LT, RELATION_LTU, RELATION_EQ, RELATION_NE,
       RELATION_GT, RELATION_LE, RELATION_GE, RELATION_LT_ZERO };
enum { TEST_ZERO, TEST_NONZERO };
enum { COMPARE_NORMAL, COMPARE_UNC, COMPARE_AND, COMPARE_OR, COMPARE_OR_ANDCM };
enum { SATURATE_NONE, SATURATE_SSS, SATURATE_UUU, SATURATE_UUS };
enum { SIDE_RIGHT, SIDE_LEFT };
enum { ACCESS_PLAIN, ACCESS_S, ACCESS_A, ACCESS_SA, ACCESS_BIAS, ACCESS_ORDERED, ACCESS_SPILL,
       ACCESS_C_CLR = 8, ACCESS_C_NC, ACCESS_C_CLR_ACQ };
enum { FORMAT_EXTENDED, FORMAT_INTEGER, FORMAT_SINGLE, FORMAT_DOUBLE };
enum { TRANSFER_SIG, TRANSFER_EXP, TRANSFER_SINGLE, TRANSFER_DOUBLE };
enum { PRECISION_DYNAMIC, PRECISION_SINGLE, PRECISION_DOUBLE, PRECISION_PAIR };
enum { XMA_LOW, XMA_HIGH_UNSIGNED = 2, XMA_HIGH };
enum { FCMP_EQ, FCMP_LT, FCMP_LE, FCMP_UNORD, FCMP_NEGATED };
enum { MINMAX_MAX = 1, MINMAX_ABSOLUTE = 2 };
enum { MERGE_S, MERGE_NS, MERGE_SE };
enum { CONVERT_UNSIGNED = 1, CONVERT_TRUNCATE = 2 };

// Application registers.
enum { AR_KERNEL_LAST = 7, AR_RSC = 16, AR_BSP, AR_BSPSTORE, AR_RNAT, AR_CSD = 25, AR_SSD,
       AR_CCV = 32, AR_UNAT = 36, AR_FPSR = 40, AR_ITC = 44, AR_PFS = 64, AR_LC, AR_EC };

typedef enum Ia64Unit { UNIT_NONE, UNIT_M, UNIT_I, UNIT_F, UNIT_B, UNIT_X } Ia64Unit;
// clang-format on

// A field that the form does not have is 0, so the second operand is always r2 plus `immediate`.
typedef struct Ia64Instruction {
    uint64_t address;  // of the bundle, plus the slot's number
    uint64_t bits;     // of the slot
    int64_t immediate; // or the address of a target
    const struct Ia64Form *form;
    uint8_t operation;      // an Ia64Operation
    uint8_t unit;           // an Ia64Unit
    uint8_t qp;             // the qualifying predicate
    uint8_t r1, r2, r3, r4; // of any file; a second predicate target is r4
    uint8_t position, length;
    uint8_t size; // the logarithm of a size in bytes; or a FORMAT_ or PRECISION_
    uint8_t variant, type;
    uint8_t status;  // the floating-point status field
    bool increments; // adds r2 and `immediate` to the address register, r3
    bool indirect;   // branches to the branch register r2
    bool stop;       // ends its group
} Ia64Instruction;

// Decodes one instruction of the bundle whose bytes these are.
Ia64Instruction ab_ia64_decode(const uint8_t bytes[IA64_BUNDLE_BYTES], uint64_t address);

// The units of a template's slots, of which a long instruction's are UNIT_X; and a bit for each
// slot that a stop follows. A reserved template has UNIT_NONE.
typedef struct Ia64Template {
    uint8_t units[IA64_SLOTS];
    uint8_t stops;
} Ia64Template;

enum { IA64_TEMPLATES = 32 };
Ia64Template ab_ia64_template(uint32_t number);

enum { IA64_TEXT_BYTES = 96 };

// As GNU objdump spells it, without the stop. Returns `text`.
char *ab_ia64_disassemble(const Ia64Instruction *instruction, char text[IA64_TEXT_BYTES]);

// "ar.lc", or NULL if the register has only a number.
const char *ab_ia64_application_name(uint32_t number);

static inline uint64_t ab_ia64_bundle_of(const Ia64Instruction *instruction) {
    return instruction->address & ~(uint64_t)(IA64_BUNDLE_BYTES - 1);
}

static inline uint32_t ab_ia64_slot_of(const Ia64Instruction *instruction) {
    return (uint32_t)instruction->address % IA64_BUNDLE_BYTES;
}

static inline uint64_t ab_ia64_next_address(const Ia64Instruction *instruction) {
    const bool is_last = ab_ia64_slot_of(instruction) >= 2 || instruction->unit == UNIT_X;
    return is_last ? ab_ia64_bundle_of(instruction) + IA64_BUNDLE_BYTES : instruction->address + 1;
}

static inline bool ab_ia64_is_branch(const Ia64Instruction *instruction) {
    return instruction->operation >= IA64_BR && instruction->operation <= IA64_BR_WEXIT;
}

static inline bool ab_ia64_is_loop_branch(const Ia64Instruction *instruction) {
    return instruction->operation >= IA64_BR_CLOOP && instruction->operation <= IA64_BR_WEXIT;
}

static inline bool ab_ia64_rotates(const Ia64Instruction *instruction) {
    return instruction->operation >= IA64_BR_CTOP && instruction->operation <= IA64_BR_WEXIT;
}

// Whether it may jump to recovery code at `immediate`.
static inline bool ab_ia64_is_check(const Ia64Instruction *instruction) {
    return (instruction->operation >= IA64_CHK_S && instruction->operation <= IA64_CHK_A_F) ||
           instruction->operation == IA64_FCHKF;
}

// Whether it writes two predicates, r1 and r4, in the way that `type` says.
static inline bool ab_ia64_is_compare(const Ia64Instruction *instruction) {
    return (instruction->operation >= IA64_CMP && instruction->operation <= IA64_TF) ||
           instruction->operation == IA64_FCMP || instruction->operation == IA64_FCLASS;
}

// Loads, stores, prefetches and semaphores.
static inline bool ab_ia64_accesses_memory(const Ia64Instruction *instruction) {
    return instruction->operation >= IA64_LD && instruction->operation <= IA64_FETCHADD;
}

// What one floating-point register takes in memory, for a load or a store of it.
static inline uint32_t ab_ia64_float_bytes(const Ia64Instruction *instruction) {
    static const uint8_t sizes[] = {
        [FORMAT_EXTENDED] = 10, [FORMAT_INTEGER] = 8, [FORMAT_SINGLE] = 4, [FORMAT_DOUBLE] = 8};
    return instruction->variant == ACCESS_SPILL ? 16 : sizes[instruction->size];
}

static inline bool ab_ia64_is_check_load(const Ia64Instruction *instruction) {
    return (instruction->operation == IA64_LD || instruction->operation == IA64_LDF ||
            instruction->operation == IA64_LDFP) &&
           instruction->variant >= ACCESS_C_CLR;
}

// Whether it clears its predicate targets even when its own predicate is false.
static inline bool ab_ia64_is_unconditional(const Ia64Instruction *instruction) {
    return instruction->type == COMPARE_UNC || instruction->operation == IA64_FRCPA ||
           instruction->operation == IA64_FRSQRTA;
}

// What an integer compare finds for these operands. `size` is the instruction's.
static inline bool ab_ia64_relation_holds(uint32_t relation, uint32_t size, uint64_t a,
                                          uint64_t b) {
    const uint32_t unused = 64 - (8U << size);
    a <<= unused;
    b <<= unused;
    switch (relation) {
    case RELATION_LTU: return a < b;
    case RELATION_EQ: return a == b;
    case RELATION_NE: return a != b;
    case RELATION_GT: return (int64_t)a > (int64_t)b;
    case RELATION_LE: return (int64_t)a <= (int64_t)b;
    case RELATION_GE: return (int64_t)a >= (int64_t)b;
    default: return (int64_t)a < (int64_t)b;
    }
}

#endif
