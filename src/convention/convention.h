// A convention, as read from its description (docs/conventions.md). Every verb works from this
// record, and none asks for its name.
#ifndef ABIDE_CONVENTION_CONVENTION_H
#define ABIDE_CONVENTION_CONVENTION_H

#include "convention/architecture.h"
#include "convention/context.h"
#include "convention/rules.h"
#include "ctype/type.h"

typedef struct abide_convention Convention;

typedef enum Role {
    ROLE_SCRATCH = ABIDE_ROLE_SCRATCH,             // a call may change it
    ROLE_PRESERVED = ABIDE_ROLE_PRESERVED,         // a callee restores its low `preserved_bytes`
    ROLE_RESERVED = ABIDE_ROLE_RESERVED,           // the platform's: never written
    ROLE_PINNED = ABIDE_ROLE_PINNED,               // see Convention.pinned
    ROLE_WINDOW = ABIDE_ROLE_WINDOW,               // see Window
    ROLE_STACK_POINTER = ABIDE_ROLE_STACK_POINTER, // from the architecture
    ROLE_CONSTANT = ABIDE_ROLE_CONSTANT,           // likewise
} Role;

// To follow "is": "preserved", "the stack pointer".
const char *ab_role_name(Role role);

// A value that has a fixed place in all code of the convention.
typedef struct Pinned {
    const char *name;
    Place place;
    bool is_threaded; // any function may give it a new value; otherwise it never changes
} Pinned;

typedef enum ReturnKind {
    RETURN_ON_STACK,    // the call pushes the address
    RETURN_IN_REGISTER, // the call puts it in `return_register`
    RETURN_NONE,        // control only ever jumps
    RETURN_FROM_KERNEL, // see KernelEntry
} ReturnKind;

typedef struct Stack {
    uint32_t align;    // of the stack pointer just before a call
    uint32_t red_zone; // bytes below it that a function may use
    uint32_t home;     // bytes above it that the caller reserves and the callee owns
    uint32_t
        spill_area; // if not 0, the frame is fixed, and only these bytes of it are free for use
    uint32_t fixed_frame; // how far up the spill area and the places in memory go
} Stack;

// The frame pointer addresses its own saved value, with the return address in the next word.
typedef struct FrameRecord {
    Reg pointer; // or NO_REG
    bool required;
} FrameRecord;

// Registers that a call renames: a callee's inputs are its caller's outputs, and the caller's
// inputs and locals survive.
typedef struct Window {
    Reg first;
    uint16_t count; // 0 if there is no window
    Reg state;      // holds the caller's frame marker, and must do so again at the return
} Window;

typedef struct KernelEntry {
    const char *instruction; // one of the architecture's `kernel_entries`; NULL for ordinary calls
    uint32_t immediate;
    Reg number;
    Reg error; // says whether the call failed; NO_REG if a negative result does
} KernelEntry;

typedef struct Variadic {
    bool allowed; // the form of va_list is in the data model
    Reg count;    // bounds the number of floating-point registers in use, or NO_REG
} Variadic;

// Allocation by bumping a pointer, and the way into the collector.
typedef struct Collector {
    PlaceList roots; // in order; none if there is no collector
    Place entry;     // holds the collector's address
    Place allocation;
    Place limit;
    uint32_t slop;    // bytes that may be allocated past the limit
    uint32_t reserve; // and more, in which live values are packed before a collection
    // A record's header is its number of words, shifted left, plus a tag.
    uint32_t length_shift;
    uint32_t record_tag;
    uint32_t raw_tag;   // of one whose words are not traced
    int32_t unused;     // the value of a root that holds nothing
    bool caller_checks; // the limit, and leaves the answer in the condition flags...
    Reg exhausted;      // ...which are these, where the processor has several; or NO_REG
} Collector;

typedef struct Setting {
    const char *name;
    const char *value;
    const char *choices; // for a person: "function continuation known", "0 to 7"
} Setting;

// A list of places that the description named, such as STD_LINK or MISC.
typedef struct NamedPlaces {
    const char *name;
    PlaceList places;
} NamedPlaces;

// The texts of a description's files, in the order in which they are read, without built-in ones.
typedef AB_ARRAY(const char *) FileTexts;

struct abide_convention {
    Resource resource;
    Arena arena;
    const char *name;    // as it was asked for, with "host" resolved
    const char *summary; // one line, or ""
    FileTexts files;
    const Architecture *architecture;
    DataModel model;

    uint8_t roles[MAX_REGISTERS];           // Role
    uint8_t preserved_bytes[MAX_REGISTERS]; // how much of each register a call leaves as it was
    RegSet clobbered;                       // those of which a call may change any part
    AB_ARRAY(Pinned) pinned;

    Stack stack;
    FrameRecord frame;
    ReturnKind return_kind;
    Reg return_register;
    Window window;
    Reg global_pointer; // set by the caller for the callee's module, and kept by the callee
    bool descriptors;   // a function pointer addresses an entry address and a global pointer
    Reg static_chain;   // carries a nested function's environment, or NO_REG
    Reg env;            // carries the IL's `env`, or NO_REG; usually the static chain
    KernelEntry kernel;
    Variadic variadic;
    Collector collector;
    // The C attributes that mean this convention, such as ms_abi, or that its compilers ignore.
    AB_ARRAY(const char *) attributes;
    bool private_locals; // a function with only known callers may get a convention of its own

    Rules arguments;
    Rules results;

    AB_ARRAY(Setting) settings;
    AB_ARRAY(NamedPlaces) names;
};

// As abide_convention_get, below a guard. The caller owns a reference.
const Convention *ab_convention_get(abide_context *context, const char *name);

// The same from a convention's `name` and `files`, as an object keeps them. It reads no file.
const Convention *ab_convention_recall(abide_context *context, const char *name, FileTexts files);

// Gives up a reference when the innermost guard is left.
void ab_convention_release_later(const Convention *convention);

// The value of a setting, or NULL if the description does not declare it.
const char *ab_convention_setting(const Convention *convention, const char *name);

// Whether it is that of C on its processor's usual platform, with any settings.
bool ab_is_platforms(const Convention *convention);

// Whether the two have one name and one description, as two readings of a file do.
bool ab_same_convention(const Convention *a, const Convention *b);

// Whether the description lets an argument, or the address of a result, arrive in the register.
bool ab_may_carry_argument(const Convention *convention, Reg reg);

// Whether it lets a result, or its address, come back in it.
bool ab_may_carry_result(const Convention *convention, Reg reg);

// Whether a result may come back in a slot above the arguments.
bool ab_may_return_on_stack(const Convention *convention);

// Whether the register is pinned to a value that any function may change.
bool ab_is_threaded(const Convention *convention, Reg reg);

// Fails if the type was made under a convention with another data model.
void ab_require_own_type(const Convention *convention, const Type *type);

// NULL if there is none of that name.
const Pinned *ab_convention_pinned(const Convention *convention, Text name);

#endif
