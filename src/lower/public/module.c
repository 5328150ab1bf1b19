// Modules for users: their lifetime, and compiling them.
#include "il/text.h"
#include "lower/compile.h"
#include "lower/public/public.h"

#include <stdio.h>
#include <stdlib.h>

struct abide_code {
    Resource resource;
    Image *image;
};

void ab_module_explain(const abide_module *module) {
    if (ab_is_given(module, "the module or function")) {
        ab_diagnostics_clear();
        ab_report((Location){0}, "%s", module->failure);
    }
}

void ab_module_spoil(abide_module *module) {
    const char *message = ab_diagnostics_text();
    snprintf(module->failure, sizeof module->failure, "%.*s", (int)strcspn(message, "\n"), message);
}

static void destroy_module(Resource *resource) {
    abide_module *module = AB_CONTAINER(resource, abide_module, resource);
    // Its marks may be newer than it is, so a context that is closing has freed them already.
    if (module->il && !resource->context->closing)
        ab_il_module_release(module->il);
    ab_resource_release(&module->convention->resource);
    ab_arena_free(&module->arena);
    free(module);
}

static void release_module(void *module) {
    abide_module_release(module);
}

static abide_module *new_module(const Convention *convention) {
    abide_module *module = ab_heap_alloc(sizeof *module);
    module->convention = convention;
    ab_resource_retain(&convention->resource);
    ab_resource_adopt(convention->resource.context, &module->resource, destroy_module);
    ab_undo(release_module, module);
    module->il = ab_il_module_new(&module->arena, convention);
    return module;
}

abide_module *abide_module_new(const abide_convention *convention) {
    return abide_module_parse(convention, "", "");
}

abide_module *abide_module_parse(const abide_convention *convention, const char *name,
                                 const char *il_text) {
    Guard guard;
    if (!ab_is_given(convention, "the convention") || !ab_is_given(name, "the name") ||
        !ab_is_given(il_text, "the text"))
        return NULL;
    if (AB_FAILED(&guard))
        return NULL;
    abide_module *module = new_module(convention);
    const size_t length = strlen(il_text);
    if (length > MAX_SOURCE_BYTES)
        ab_fail("the text is longer than the limit of %d bytes", MAX_SOURCE_BYTES);
    if (length) {
        const Source *source =
            ab_source_new(&module->arena, ab_text_copy(&module->arena, ab_text(name)),
                          ab_duplicate(&module->arena, il_text, length + 1));
        ab_il_read(module->il, source, ab_il_dialect_of(name));
    }
    ab_guard_leave(&guard);
    return module;
}

void abide_module_release(abide_module *module) {
    if (module)
        ab_resource_release(&module->resource);
}

// A module that is only text was verified as it was read.
static const IlModule *verified(const abide_module *module) {
    if (module->has_additions)
        ab_il_verify(module->il);
    return module->il;
}

static Text file_of(Arena *scratch, const IlModule *module, abide_format format) {
    switch (format) {
    case ABIDE_FORMAT_OBJECT: return ab_compile(scratch, module, PRODUCT_OBJECT);
    case ABIDE_FORMAT_ASSEMBLY: return ab_compile(scratch, module, PRODUCT_ASSEMBLY);
    case ABIDE_FORMAT_IL: break;
    default: ab_fail_as(FAULT_USAGE, "there is no format %d", (int)format);
    }
    Buffer text = {.arena = scratch};
    ab_il_print(&text, module);
    return (Text){ab_buffer_string(&text), text.count};
}

char *abide_module_write(abide_module *module, abide_format format, size_t *size) {
    Guard guard;
    if (!ab_module_is_usable(module))
        return NULL;
    if (AB_FAILED(&guard))
        return NULL;
    const Text file = file_of(&guard.scratch, verified(module), format);
    char *contents = memcpy(ab_heap_alloc((size_t)file.length + 1), file.start, file.length);
    if (size)
        *size = file.length;
    ab_guard_leave(&guard);
    return contents;
}

static void *find_import(void *table, const char *name) {
    const TableEntry *entry = ab_table_find(table, ab_text(name));
    return entry ? entry->object : NULL;
}

static void destroy_code(Resource *resource) {
    abide_code *code = AB_CONTAINER(resource, abide_code, resource);
    ab_image_free(code->image);
    free(code);
}

abide_code *abide_module_load(abide_module *module, const abide_import *imports, size_t count) {
    Guard guard;
    if (!ab_module_is_usable(module))
        return NULL;
    if (AB_FAILED(&guard))
        return NULL;
    ab_require(imports || count == 0, "the imports are NULL");
    Table table = {0};
    for (size_t i = 0; i < count; i++)
        ab_table_insert(&guard.scratch, &table, ab_given_name(imports[i].name), NULL)->object =
            (void *)imports[i].address;
    Image *image =
        ab_compile_to_memory(&guard.scratch, verified(module), (Resolver){find_import, &table});
    ab_undo(ab_image_free, image);
    abide_code *code = ab_heap_alloc(sizeof *code);
    code->image = image;
    ab_resource_adopt(module->resource.context, &code->resource, destroy_code);
    ab_guard_leave(&guard);
    return code;
}

void *abide_code_data(const abide_code *code, const char *name) {
    if (!ab_is_given(code, "the code") || !ab_is_given(name, "the name"))
        return NULL;
    void *address = ab_image_find(code->image, name);
    ab_diagnostics_clear();
    if (!address)
        ab_report((Location){0}, "the code does not export $%s", name);
    return address;
}

abide_fn abide_code_function(const abide_code *code, const char *name) {
    return (abide_fn)(uintptr_t)abide_code_data(code, name);
}

void abide_code_release(abide_code *code) {
    if (code)
        ab_resource_release(&code->resource);
}
