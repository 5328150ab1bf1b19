// Targets for IL and N*. What they accept is compiled, and never run.
#include "fuzz/targets.h"

#include "il/text.h"
#include "lift/convert.h"
#include "lower/compile.h"
#include "nstar/nstar.h"

static const char *const conventions[] = {
    "x86_64-sysv",  "aarch64-aapcs", "ia64-linux",    "rustyvm-oxide",
    "x86_64-smlnj", "x86_64-ms-abi", "aarch64-apple", "rustyvm-oxide-stack",
};

static void read_printed(const Trial *trial, const void *object) {
    const IlModule *module = object;
    Buffer text = {.arena = trial->arena};
    ab_il_print(&text, module);
    const Source source = ab_source_of("printed.air", ab_buffer_string(&text));
    ab_il_module_read(trial->arena, module->convention, &source);
}

void fuzz_il(const Trial *trial) {
    const Convention *convention =
        convention_named(trial, conventions[trial->choice % AB_COUNT(conventions)]);
    const uint32_t options = trial->choice / AB_COUNT(conventions);
    IlModule *module = ab_il_module_read(trial->arena, convention,
                                         source_named(trial, options & 1 ? "in.ssa" : "in.air"));
    require(attempt(read_printed, trial, module), "a printed module can be read");
    ab_ensure_parameter_form(module);
    ab_keep_untouched_results(module);
    if (options & 4)
        ab_compile_to_registers(trial->arena, module);
    else
        ab_compile(trial->arena, module, options & 2 ? PRODUCT_ASSEMBLY : PRODUCT_OBJECT);
}

void fuzz_nstar(const Trial *trial) {
    const NstOptions options = {
        .context = trial->context,
        .convention = trial->choice & 1 ? convention_named(trial, "x86_64-ms-abi") : NULL,
    };
    ab_object_as_elf(
        ab_nst_compile(ab_nst_check(trial->arena, source_named(trial, "input.nst"), &options)));
}
