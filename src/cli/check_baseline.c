// Reads a baseline, and matches findings against it.
#include "cli/check.h"

#include <jansson.h>

// A finding stays the same when its code moves, and when the file is built in another folder.
static Text key_of(Arena *arena, const char *file, const char *function, const char *rule,
                   const char *reg) {
    const char *slash = strrchr(file, '/');
    return ab_text(ab_format(arena, "%s\n%s\n%s\n%s", slash ? slash + 1 : file, function,
                             rule ? rule : "", reg ? reg : ""));
}

static void release_json(void *json) {
    json_decref(json);
}

static void add_excuses(Baseline *baseline, const char *path, const json_t *list) {
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *item = json_array_get(list, i);
        const char *file = json_string_value(json_object_get(item, "file"));
        const char *function = json_string_value(json_object_get(item, "function"));
        const char *rule = json_string_value(json_object_get(item, "rule"));
        if (!file || !function)
            ab_fail_as(FAULT_USAGE, "%s: an entry has no file or no function", path);
        const Text key = key_of(baseline->arena, file, function, rule,
                                json_string_value(json_object_get(item, "register")));
        ab_table_insert(baseline->arena, &baseline->excuses, key, NULL)->index++;
    }
}

Baseline cli_read_baseline(Arena *arena, const char *path) {
    json_error_t error;
    const char *text = ab_source_read(arena, path, MAX_SOURCE_BYTES)->text;
    // A kernel's addresses are too large for Jansson's integers.
    json_t *json = json_loads(text, JSON_DECODE_INT_AS_REAL, &error);
    if (!json)
        ab_fail_as(FAULT_USAGE, "%s:%d: %s; a baseline is what `abide check --json` prints", path,
                   error.line, error.text);
    ab_defer(release_json, json);
    if (!json_is_array(json_object_get(json, "findings")))
        ab_fail_as(FAULT_USAGE,
                   "%s has no findings; a baseline is what `abide check --json` prints", path);
    Baseline baseline = {.arena = arena};
    add_excuses(&baseline, path, json_object_get(json, "findings"));
    add_excuses(&baseline, path, json_object_get(json, "unanalysed"));
    return baseline;
}

// The file has names as they were printed.
static bool excuse(Baseline *baseline, const char *file, const char *function, const char *rule,
                   const char *reg) {
    if (baseline->excuses.count == 0)
        return false;
    Arena *arena = baseline->arena;
    const Text key =
        key_of(arena, ab_printable(arena, file), ab_printable(arena, function), rule, reg);
    TableEntry *entry = ab_table_find(&baseline->excuses, key);
    if (!entry || entry->index == 0)
        return false;
    entry->index--;
    return true;
}

bool cli_excuse_finding(Baseline *baseline, const abide_finding *finding) {
    return excuse(baseline, finding->file, finding->function, finding->rule, finding->reg);
}

bool cli_excuse_unanalysed(Baseline *baseline, const abide_unanalysed *function) {
    return excuse(baseline, function->file, function->function, NULL, NULL);
}
