// The conventions that a module names.
#include "il/build.h"

void ab_il_module_release(void *object) {
    IlModule *module = object;
    for (uint32_t i = 0; i < module->marks.count; i++)
        ab_resource_release(&module->marks.items[i]->resource);
    module->marks.count = 0;
}

// Whether what comes before any settings has a slash or a dot.
static bool is_path(const char *name) {
    return strcspn(name, "/.") < strcspn(name, ",");
}

// Whether `name` is that of a built-in convention without its architecture.
static bool lacks_architecture(const char *name) {
    const Text head = {name, (uint32_t)strcspn(name, ",")};
    const Text first_word = {name, (uint32_t)strcspn(name, "-,")};
    return !is_path(name) && !ab_text_is(head, "host") && !ab_architecture_find(first_word);
}

static bool has_setting(const char *settings, Text key) {
    for (const char *at = settings; (at = strchr(at, ',')); at++)
        if (strncmp(at + 1 + strspn(at + 1, " "), key.start, key.length) == 0)
            return true;
    return false;
}

// A mark that names the default's description keeps the settings that it does not give itself, so
// that the two sides of a call agree on them.
static const char *with_default_settings(const IlModule *module, const char *name) {
    const char *chosen = module->convention->name;
    const size_t length = strcspn(name, ",");
    if (strncmp(name, chosen, length) != 0 || chosen[length] != ',')
        return name;
    for (const char *at = chosen + length; *at; at += 1 + strcspn(at + 1, ",")) {
        const char *key = at + 1 + strspn(at + 1, " ");
        if (!has_setting(name, (Text){key, (uint32_t)strcspn(key, "=") + 1}))
            name = ab_format(module->arena, "%s,%.*s", name, (int)strcspn(key, ","), key);
    }
    return name;
}

// A relative path starts from the folder of the source that names it.
static const char *beside_source(const IlModule *module, const char *name) {
    const char *source = module->source ? module->source->name : "";
    const char *folder_end = strrchr(source, '/');
    if (!folder_end || name[0] == '/' || !is_path(name))
        return name;
    return ab_format(module->arena, "%.*s/%s", (int)(folder_end - source), source, name);
}

static const Convention *get_convention(const IlModule *module, const char *name, Location at) {
    Guard guard;
    if (AB_FAILED(&guard)) {
        if (at.source)
            ab_note(at, "the convention is named here");
        ab_fail_again();
    }
    const Convention *convention = ab_convention_get(module->convention->resource.context, name);
    ab_guard_leave(&guard);
    return convention;
}

const Convention *ab_il_mark(IlModule *module, Text name, Location at) {
    const TableEntry *known = ab_table_find(&module->mark_table, name);
    if (known)
        return known->pointer;
    const Architecture *architecture = module->convention->architecture;
    const char *key = ab_text_copy(module->arena, name);
    const char *full_name = lacks_architecture(key)
                                ? ab_format(module->arena, "%s-%s", architecture->name, key)
                                : beside_source(module, key);
    AB_RESERVE(module->arena, &module->marks, 1);
    const Convention *convention =
        get_convention(module, with_default_settings(module, full_name), at);
    module->marks.items[module->marks.count++] = convention;
    if (convention->architecture != architecture)
        ab_fail_at(at, "%s is a convention of %s, but the module is for %s", convention->name,
                   convention->architecture->name, architecture->name);
    ab_table_insert(module->arena, &module->mark_table, (Text){key, name.length}, NULL)->pointer =
        convention;
    return convention;
}
