// The IL's operations and their types. docs/il.md says what each one means.
#ifndef ABIDE_IL_OPERATIONS_H
#define ABIDE_IL_OPERATIONS_H

#include "base/basics.h"

// What a variable holds. Only the low 32 bits of a `w` mean anything, and an `l` may be used
// wherever a `w` is wanted.
typedef enum IlClass { IL_VOID, IL_W, IL_L, IL_S, IL_D } IlClass;

// Sets of classes.
enum {
    IL_IS_NONE = 1 << IL_VOID,
    IL_IS_L = 1 << IL_L,
    IL_IS_S = 1 << IL_S,
    IL_IS_D = 1 << IL_D,
    IL_IS_INT = 1 << IL_W | IL_IS_L,
    IL_IS_FLOAT = IL_IS_S | IL_IS_D,
    IL_IS_ANY = IL_IS_INT | IL_IS_FLOAT,
};

// What an operand must be. The first five are the classes.
typedef enum IlWanted {
    IL_WANT_NO,
    IL_WANT_W,
    IL_WANT_L,
    IL_WANT_S,
    IL_WANT_D,
    IL_WANT_SAME,    // the instruction's class
    IL_WANT_TESTED,  // the instruction's `tested` class
    IL_WANT_CAST,    // as wide as the instruction's class, and of the other kind
    IL_WANT_LITERAL, // a number that is not negative
} IlWanted;

enum {
    IL_PURE = 1 << 0,      // depends only on its operands, and cannot trap
    IL_DIVIDES = 1 << 1,   // depends only on its operands, but may trap
    IL_COMMUTES = 1 << 2,  // in its first two operands
    IL_TESTS = 1 << 3,     // gives 0 or 1; its name takes the suffix w or l...
    IL_ON_FLOATS = 1 << 4, // ...or s or d
    IL_LOADING = 1 << 5,   // reads memory at args[0], and does nothing else
    IL_STORING = 1 << 6,   // writes args[0] to memory at args[1]
    IL_EFFECT = 1 << 7,    // stays even if its result is not used
    IL_LISTED = 1 << 8,    // its operands are in IlFunction.operands
    IL_RESULTS = 1 << 9,   // and so are its results
    IL_ENDS = 1 << 10,     // ends a block
};

// X(operation, name, result classes, three operands, bytes accessed or extended, properties)
// clang-format off
#define IL_OPERATIONS(X) \
    X(NOP,     "nop",     NONE,  NO,   NO,   NO,   0, 0) \
    X(COPY,    "copy",    ANY,   SAME, NO,   NO,   0, IL_PURE) \
    X(UNDEFINED, "undefined", ANY, NO, NO,   NO,   0, IL_PURE) \
    X(ADD,     "add",     ANY,   SAME, SAME, NO,   0, IL_PURE | IL_COMMUTES) \
    X(SUB,     "sub",     ANY,   SAME, SAME, NO,   0, IL_PURE) \
    X(MUL,     "mul",     ANY,   SAME, SAME, NO,   0, IL_PURE | IL_COMMUTES) \
    X(NEG,     "neg",     ANY,   SAME, NO,   NO,   0, IL_PURE) \
    X(DIV,     "div",     ANY,   SAME, SAME, NO,   0, IL_DIVIDES) \
    X(REM,     "rem",     INT,   SAME, SAME, NO,   0, IL_DIVIDES) \
    X(UDIV,    "udiv",    INT,   SAME, SAME, NO,   0, IL_DIVIDES) \
    X(UREM,    "urem",    INT,   SAME, SAME, NO,   0, IL_DIVIDES) \
    X(AND,     "and",     INT,   SAME, SAME, NO,   0, IL_PURE | IL_COMMUTES) \
    X(OR,      "or",      INT,   SAME, SAME, NO,   0, IL_PURE | IL_COMMUTES) \
    X(XOR,     "xor",     INT,   SAME, SAME, NO,   0, IL_PURE | IL_COMMUTES) \
    /* Counts are taken modulo the width. */ \
    X(SHL,     "shl",     INT,   SAME, W,    NO,   0, IL_PURE) \
    X(SHR,     "shr",     INT,   SAME, W,    NO,   0, IL_PURE) \
    X(SAR,     "sar",     INT,   SAME, W,    NO,   0, IL_PURE) \
    X(ROTL,    "rotl",    INT,   SAME, W,    NO,   0, IL_PURE) \
    X(ROTR,    "rotr",    INT,   SAME, W,    NO,   0, IL_PURE) \
    /* The high half of a product; then (high, low, divisor), where the quotient must fit. */ \
    X(MULH,    "mulh",    INT,   SAME, SAME, NO,   0, IL_PURE | IL_COMMUTES) \
    X(UMULH,   "umulh",   INT,   SAME, SAME, NO,   0, IL_PURE | IL_COMMUTES) \
    X(DIVX,    "divx",    INT,   SAME, SAME, SAME, 0, IL_DIVIDES) \
    X(REMX,    "remx",    INT,   SAME, SAME, SAME, 0, IL_DIVIDES) \
    X(UDIVX,   "udivx",   INT,   SAME, SAME, SAME, 0, IL_DIVIDES) \
    X(UREMX,   "uremx",   INT,   SAME, SAME, SAME, 0, IL_DIVIDES) \
    /* clz and ctz of zero give the width. */ \
    X(CLZ,     "clz",     INT,   SAME, NO,   NO,   0, IL_PURE) \
    X(CTZ,     "ctz",     INT,   SAME, NO,   NO,   0, IL_PURE) \
    X(POPCNT,  "popcnt",  INT,   SAME, NO,   NO,   0, IL_PURE) \
    X(BSWAP,   "bswap",   INT,   SAME, NO,   NO,   0, IL_PURE) \
    X(SQRT,    "sqrt",    FLOAT, SAME, NO,   NO,   0, IL_PURE) \
    X(FMA,     "fma",     FLOAT, SAME, SAME, SAME, 0, IL_PURE | IL_COMMUTES) \
    /* The second operand if the first is not zero, else the third. */ \
    X(SELECT,  "select",  ANY,   W,    SAME, SAME, 0, IL_PURE) \
    IL_TEST(X, CEQ,  "ceq",  IL_COMMUTES) \
    IL_TEST(X, CNE,  "cne",  IL_COMMUTES) \
    IL_TEST(X, CSLT, "cslt", 0) \
    IL_TEST(X, CSGE, "csge", 0) \
    IL_TEST(X, CSGT, "csgt", 0) \
    IL_TEST(X, CSLE, "csle", 0) \
    IL_TEST(X, CULT, "cult", 0) \
    IL_TEST(X, CUGE, "cuge", 0) \
    IL_TEST(X, CUGT, "cugt", 0) \
    IL_TEST(X, CULE, "cule", 0) \
    IL_TEST(X, FEQ,  "ceq",  IL_ON_FLOATS | IL_COMMUTES) \
    IL_TEST(X, FNE,  "cne",  IL_ON_FLOATS | IL_COMMUTES) \
    IL_TEST(X, FLT,  "clt",  IL_ON_FLOATS) \
    IL_TEST(X, FGE,  "cge",  IL_ON_FLOATS) \
    IL_TEST(X, FGT,  "cgt",  IL_ON_FLOATS) \
    IL_TEST(X, FLE,  "cle",  IL_ON_FLOATS) \
    IL_TEST(X, FO,   "co",   IL_ON_FLOATS | IL_COMMUTES) \
    IL_TEST(X, FUO,  "cuo",  IL_ON_FLOATS | IL_COMMUTES) \
    /* Whether the signed or unsigned operation overflows. For unsigned subtraction, use cult. */ \
    IL_TEST(X, OSADD, "osadd", IL_COMMUTES) \
    IL_TEST(X, OUADD, "ouadd", IL_COMMUTES) \
    IL_TEST(X, OSSUB, "ossub", 0) \
    IL_TEST(X, OSMUL, "osmul", IL_COMMUTES) \
    IL_TEST(X, OUMUL, "oumul", IL_COMMUTES) \
    X(EXTSB,   "extsb",   INT,   W,    NO,   NO,   1, IL_PURE) \
    X(EXTUB,   "extub",   INT,   W,    NO,   NO,   1, IL_PURE) \
    X(EXTSH,   "extsh",   INT,   W,    NO,   NO,   2, IL_PURE) \
    X(EXTUH,   "extuh",   INT,   W,    NO,   NO,   2, IL_PURE) \
    X(EXTSW,   "extsw",   L,     W,    NO,   NO,   4, IL_PURE) \
    X(EXTUW,   "extuw",   L,     W,    NO,   NO,   4, IL_PURE) \
    X(EXTS,    "exts",    D,     S,    NO,   NO,   0, IL_PURE) \
    X(TRUNCD,  "truncd",  S,     D,    NO,   NO,   0, IL_PURE) \
    X(STOSI,   "stosi",   INT,   S,    NO,   NO,   0, IL_PURE) \
    X(STOUI,   "stoui",   INT,   S,    NO,   NO,   0, IL_PURE) \
    X(DTOSI,   "dtosi",   INT,   D,    NO,   NO,   0, IL_PURE) \
    X(DTOUI,   "dtoui",   INT,   D,    NO,   NO,   0, IL_PURE) \
    X(SWTOF,   "swtof",   FLOAT, W,    NO,   NO,   0, IL_PURE) \
    X(UWTOF,   "uwtof",   FLOAT, W,    NO,   NO,   0, IL_PURE) \
    X(SLTOF,   "sltof",   FLOAT, L,    NO,   NO,   0, IL_PURE) \
    X(ULTOF,   "ultof",   FLOAT, L,    NO,   NO,   0, IL_PURE) \
    X(CAST,    "cast",    ANY,   CAST, NO,   NO,   0, IL_PURE) \
    /* In the order of the extensions. `load` is as wide as its class. */ \
    X(LOADSB,  "loadsb",  INT,   L,    NO,   NO,   1, IL_LOADING) \
    X(LOADUB,  "loadub",  INT,   L,    NO,   NO,   1, IL_LOADING) \
    X(LOADSH,  "loadsh",  INT,   L,    NO,   NO,   2, IL_LOADING) \
    X(LOADUH,  "loaduh",  INT,   L,    NO,   NO,   2, IL_LOADING) \
    X(LOADSW,  "loadsw",  INT,   L,    NO,   NO,   4, IL_LOADING) \
    X(LOADUW,  "loaduw",  INT,   L,    NO,   NO,   4, IL_LOADING) \
    X(LOAD,    "load",    ANY,   L,    NO,   NO,   0, IL_LOADING) \
    X(STOREB,  "storeb",  NONE,  W,    L,    NO,   1, IL_STORING | IL_EFFECT) \
    X(STOREH,  "storeh",  NONE,  W,    L,    NO,   2, IL_STORING | IL_EFFECT) \
    X(STOREW,  "storew",  NONE,  W,    L,    NO,   4, IL_STORING | IL_EFFECT) \
    X(STOREL,  "storel",  NONE,  L,    L,    NO,   8, IL_STORING | IL_EFFECT) \
    X(STORES,  "stores",  NONE,  S,    L,    NO,   4, IL_STORING | IL_EFFECT) \
    X(STORED,  "stored",  NONE,  D,    L,    NO,   8, IL_STORING | IL_EFFECT) \
    /* Source, destination, count. */ \
    X(BLIT,    "blit",    NONE,  L,    L,    LITERAL, 0, IL_EFFECT) \
    /* Size, alignment. A slot of the frame if it is in block 0 and its size is a number. */ \
    X(ALLOC,   "alloc",   L,     L,    LITERAL, NO, 0, 0) \
    /* Size. Takes stack just below what the last one took, which may be used through that one. */ \
    X(GROW,    "grow",    L,     L,    NO,   NO,   0, IL_EFFECT) \
    /* Size. Takes the stack that ends where the function's arguments there begin. */ \
    X(ADJOIN,  "adjoin",  L,     LITERAL, NO, NO,  0, IL_EFFECT) \
    X(VASTART, "vastart", NONE,  L,    NO,   NO,   0, IL_EFFECT) \
    X(VAARG,   "vaarg",   ANY,   L,    NO,   NO,   0, IL_EFFECT) \
    /* The literal indexes IlModule.pinned_names. */ \
    X(PINNED,  "pinned",  L,     LITERAL, NO, NO,  0, 0) \
    X(SETPINNED, "setpinned", NONE, LITERAL, L, NO, 0, IL_EFFECT) \
    X(PHI,     "phi",     ANY,   NO,   NO,   NO,   0, IL_LISTED) \
    X(CALL,    "call",    NONE,  NO,   NO,   NO,   0, IL_LISTED | IL_RESULTS | IL_EFFECT) \
    X(OPAQUE,  "opaque",  NONE,  NO,   NO,   NO,   0, IL_LISTED | IL_RESULTS | IL_EFFECT) \
    X(JMP,     "jmp",     NONE,  NO,   NO,   NO,   0, IL_ENDS | IL_EFFECT) \
    X(JNZ,     "jnz",     NONE,  W,    NO,   NO,   0, IL_ENDS | IL_EFFECT) \
    X(SWITCH,  "switch",  NONE,  NO,   NO,   NO,   0, IL_ENDS | IL_EFFECT | IL_LISTED) \
    X(IJMP,    "ijmp",    NONE,  L,    NO,   NO,   0, IL_ENDS | IL_EFFECT) \
    X(TAILCALL, "tailcall", NONE, NO,  NO,   NO,   0, IL_ENDS | IL_EFFECT | IL_LISTED) \
    X(RET,     "ret",     NONE,  NO,   NO,   NO,   0, IL_ENDS | IL_EFFECT | IL_LISTED) \
    X(HLT,     "hlt",     NONE,  NO,   NO,   NO,   0, IL_ENDS | IL_EFFECT)

#define IL_TEST(X, op, name, more) X(op, name, INT, TESTED, TESTED, NO, 0, IL_PURE | IL_TESTS | (more))

typedef enum IlOp {
#define X(op, ...) IL_##op,
    IL_OPERATIONS(X)
#undef X
    IL_OP_COUNT
} IlOp;
// clang-format on

typedef struct IlOpInfo {
    uint16_t properties;
    uint8_t classes;   // that the instruction may have
    uint8_t arity;     // of an operation that is not IL_LISTED
    uint8_t wanted[3]; // IlWanted
    uint8_t bytes;
} IlOpInfo;

extern const IlOpInfo ab_il_ops[IL_OP_COUNT];
extern const char *const ab_il_op_names[IL_OP_COUNT];

// Whether `op` has any of `properties`.
static inline bool ab_il_is(IlOp op, uint32_t properties) {
    return (ab_il_ops[op].properties & properties) != 0;
}

static inline bool ab_il_is_float(IlClass class_of) {
    return class_of >= IL_S;
}

static inline uint32_t ab_il_class_bytes(IlClass class_of) {
    return class_of == IL_L || class_of == IL_D ? 8 : 4;
}

// The class of the same width and the other kind.
static inline IlClass ab_il_cast_class(IlClass class_of) {
    return ab_il_is_float(class_of) ? class_of - IL_S + IL_W : class_of - IL_W + IL_S;
}

static inline char ab_il_class_letter(IlClass class_of) {
    return "?wlsd"[class_of];
}

static inline bool ab_il_compares_integers(IlOp op) {
    return op >= IL_CEQ && op <= IL_CULE;
}

static inline bool ab_il_extends(IlOp op) {
    return op >= IL_EXTSB && op <= IL_EXTUW;
}

// Whether it is an extension or a load that fills the upper bits with the sign.
static inline bool ab_il_extends_sign(IlOp op) {
    return op == IL_EXTSB || op == IL_EXTSH || op == IL_EXTSW || op == IL_LOADSB ||
           op == IL_LOADSH || op == IL_LOADSW;
}

// The store of a whole value.
static inline IlOp ab_il_store_of(IlClass class_of) {
    return (IlOp)(IL_STOREW + (class_of - IL_W));
}

// The comparison of integers that is true when `op` is false.
static inline IlOp ab_il_negated(IlOp op) {
    return (IlOp)(IL_CEQ + ((op - IL_CEQ) ^ 1));
}

// The comparison that gives the same answer with its operands exchanged.
IlOp ab_il_mirrored(IlOp op);

#endif
