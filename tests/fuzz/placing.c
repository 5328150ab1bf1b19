// Targets for C declarations and for conventions. Both go on to place prototypes, and to write the
// code of calls, which is never run.
#include "fuzz/targets.h"

#include "emit/adapter.h"
#include "il/text.h"
#include "lower/compile.h"

enum { MOST_FUNCTIONS = 12 };

static const char prototypes[] = //
    "typedef struct { double x; long y; } pair; typedef struct { float v[3]; } triple;"
    "typedef struct { char c[77]; } big; typedef union { char c[3]; short s; } odd;"
    "typedef float vector __attribute__((vector_size(16)));"
    "void nothing(void); int print(const char *, double, ...);"
    "pair mixed(pair, triple, signed char, float, big, odd, long long);"
    "big many(int, int, int, int, int, int, int, int, int, short, void *);"
    "double reals(double, double, double, double, double, double, double, double, float, double);"
    "long double wide(long double, double _Complex); vector lanes(vector, triple);";

static const char program[] = //
    "type :pair = { d, l }\n"
    "export function l $f(l %a, w %b, d %c, :pair %p) {\n@start\n"
    "  %r =l call $g(l %a, d %c, :pair %p)\n  jnz %b, @more, @done\n@more\n"
    "  %s =l mul %r, %a\n  %t =l call $f(l %s, w 0, d %c, :pair %p)\n  ret %t\n@done\n  ret "
    "%a\n}\n";

static void check_value(const Convention *convention, const abide_value *value) {
    for (uint32_t i = 0; i < value->piece_count; i++) {
        const abide_piece *piece = &value->pieces[i];
        require(value->indirect || (uint64_t)piece->offset + piece->size <= value->size,
                "a piece is inside its value");
        require(piece->where != ABIDE_IN_REGISTER || piece->reg < abide_register_count(convention),
                "a piece's register exists");
    }
}

static void release_signature(void *signature) {
    abide_signature_release(signature);
}

static const Signature *native_signature(const Trial *trial, const Architecture *architecture) {
    const Signature *native = needed(abide_signature_parse(
        trial->context, convention_named(trial, architecture->platform_convention),
        "void f(void *, void *, void *)"));
    ab_defer(release_signature, (void *)native);
    return native;
}

static Sink sink_for(const Trial *trial, const Signature *signature) {
    return ab_sink_new(trial->arena, ab_emitter_find(signature->convention->architecture));
}

static void write_stub(const Trial *trial, const void *object) {
    const Signature *signature = object;
    Sink sink = sink_for(trial, signature);
    ab_emit_stub(&sink, native_signature(trial, signature->convention->architecture), signature,
                 false);
}

static void write_callback(const Trial *trial, const void *object) {
    const Signature *signature = object;
    Sink sink = sink_for(trial, signature);
    ab_emit_callback(&sink, signature, native_signature(trial, signature->convention->architecture),
                     ab_immediate(4096));
}

static void write_bridge(const Trial *trial, const void *signature) {
    Sink sink = sink_for(trial, signature);
    ab_emit_bridge(&sink, signature, signature, ab_immediate(4096));
}

typedef struct Declared {
    const Convention *convention;
    const Function *function;
} Declared;

static void place(const Trial *trial, const void *object) {
    const Declared *declared = object;
    const Convention *convention = declared->convention;
    const Function *function = declared->function;
    ab_type_spell(&(Buffer){.arena = trial->arena}, function->type, function->name);
    const Signature *signature =
        ab_signature_new(trial->arena, convention, function->type->prototype, function);
    ab_defer(release_signature, (void *)signature);
    check_value(convention, &signature->placement.result);
    for (uint32_t i = 0; i < signature->placement.param_count; i++)
        check_value(convention, &signature->placement.params[i]);
    const Emitter *emitter = ab_emitter_find(convention->architecture);
    if (emitter && ab_linking_find(emitter)) {
        attempt(write_stub, trial, signature);
        attempt(write_callback, trial, signature);
        attempt(write_bridge, trial, signature);
    }
}

static void place_all(const Trial *trial, const Convention *convention, const Source *source) {
    Scope *scope = ab_scope_new(trial->arena, &convention->model);
    ab_scope_parse(scope, source);
    for (uint32_t i = 0; i < AB_MIN(ab_scope_function_count(scope), MOST_FUNCTIONS); i++)
        attempt(place, trial, &(Declared){convention, ab_scope_function(scope, i)});
}

void fuzz_declarations(const Trial *trial) {
    size_t count = 1;
    while (abide_builtin_convention(count))
        count++;
    Source source = *source_named(trial, "input.h");
    source.preprocessed = trial->choice >= 128;
    place_all(trial, convention_named(trial, abide_builtin_convention(trial->choice % count)),
              &source);
}

static void compile(const Trial *trial, const void *convention) {
    const Source source = ab_source_of("program.air", program);
    ab_compile(trial->arena, ab_il_module_read(trial->arena, convention, &source), PRODUCT_OBJECT);
}

void fuzz_convention(const Trial *trial) {
    const Convention *convention =
        needed(abide_convention_parse(trial->context, "input.abi", trial->bytes.start));
    ab_convention_release_later(convention);
    attempt(compile, trial, convention);
    const Source source = ab_source_of("prototypes.h", prototypes);
    place_all(trial, convention, &source);
}
