// Writes findings as SARIF 2.1.0, for code scanning.
#include "cli/check.h"

#include "cli/stream.h"

#include <ctype.h>

static const char unanalysed_rule[] = "unanalysed";

static const char *uri_of(Arena *arena, const char *path) {
    Buffer uri = {.arena = arena};
    ab_append_string(&uri, path[0] == '/' ? "file://" : "");
    for (const char *at = path; *at; at++)
        ab_append_format(&uri, isalnum((uint8_t)*at) || strchr("/-._~()", *at) ? "%c" : "%%%02X",
                         (uint8_t)*at);
    return ab_buffer_string(&uri);
}

// An array of one object.
static void open_single(Stream *json, const char *key) {
    stream_open(json, key, '[');
    stream_open(json, NULL, '{');
}

static void close_single(Stream *json) {
    stream_close(json, '}');
    stream_close(json, ']');
}

static void write_message(Stream *json, const char *text) {
    stream_open(json, "message", '{');
    stream_name(json, "text", text);
    stream_close(json, '}');
}

// Code scanning wants a line, so code without one is put on the first of its binary.
static void write_physical_location(Stream *json, const char *file, const abide_site *site) {
    stream_open(json, "physicalLocation", '{');
    stream_open(json, "artifactLocation", '{');
    stream_word(json, "uri", uri_of(json->text.arena, site->source ? site->source : file));
    stream_close(json, '}');
    stream_open(json, "region", '{');
    stream_number(json, "startLine", AB_MAX(site->line, 1));
    stream_close(json, '}');
    stream_open(json, "address", '{');
    stream_address(json, "absoluteAddress", site->address);
    stream_close(json, '}');
    stream_close(json, '}');
}

static void write_location(Stream *json, const char *key, const abide_finding *finding,
                           const abide_site *site) {
    stream_open(json, key, '{');
    write_physical_location(json, finding->file, site);
    open_single(json, "logicalLocations");
    stream_name(json, "name", finding->function);
    stream_word(json, "kind", "function");
    close_single(json);
    write_message(json, ab_format(json->text.arena, "%s: %s", site->place, site->instruction));
    stream_close(json, '}');
}

static void write_path(Stream *json, const abide_finding *finding) {
    open_single(json, "codeFlows");
    open_single(json, "threadFlows");
    stream_open(json, "locations", '[');
    for (size_t i = 0; i < finding->path_count; i++) {
        stream_open(json, NULL, '{');
        write_location(json, "location", finding, &finding->path[i]);
        stream_close(json, '}');
    }
    stream_close(json, ']');
    close_single(json);
    close_single(json);
}

static void write_result(Stream *json, const abide_finding *finding, const char *level) {
    stream_open(json, NULL, '{');
    stream_word(json, "ruleId", finding->rule);
    stream_word(json, "level", level);
    write_message(json,
                  ab_format(json->text.arena, "in %s: %s", finding->function, finding->message));
    stream_open(json, "locations", '[');
    write_location(json, NULL, finding, &finding->site);
    stream_close(json, ']');
    if (finding->path_count)
        write_path(json, finding);
    stream_close(json, '}');
}

static void write_results(Stream *json, const Outcome *outcome) {
    stream_open(json, "results", '[');
    for (uint32_t i = 0; i < outcome->findings.count; i++)
        write_result(json, &outcome->findings.items[i], cli_severity(&outcome->findings.items[i]));
    for (uint32_t i = 0; i < outcome->unanalysed.count; i++) {
        const abide_unanalysed *open = &outcome->unanalysed.items[i];
        const abide_finding finding = {open->file, open->function, unanalysed_rule,
                                       .message = open->reason, .site = open->site};
        write_result(json, &finding, cli_unanalysed_severity(outcome));
    }
    stream_close(json, ']');
}

static void write_rule_once(Stream *json, Table *written, const char *rule) {
    bool is_new;
    ab_table_insert(json->text.arena, written, ab_text(rule), &is_new);
    if (!is_new)
        return;
    stream_open(json, NULL, '{');
    stream_word(json, "id", rule);
    stream_close(json, '}');
}

// It lists the rules that the results name.
static void write_tool(Stream *json, const Outcome *outcome) {
    stream_open(json, "tool", '{');
    stream_open(json, "driver", '{');
    stream_word(json, "name", "abide");
    stream_word(json, "version", ABIDE_VERSION);
    stream_open(json, "rules", '[');
    Table written = {0};
    for (uint32_t i = 0; i < outcome->findings.count; i++)
        write_rule_once(json, &written, outcome->findings.items[i].rule);
    if (outcome->unanalysed.count)
        write_rule_once(json, &written, unanalysed_rule);
    stream_close(json, ']');
    stream_close(json, '}');
    stream_close(json, '}');
}

void cli_print_outcome_sarif(const Outcome *outcome) {
    Stream json = {.text.arena = outcome->arena};
    stream_open(&json, NULL, '{');
    stream_word(&json, "$schema", "https://json.schemastore.org/sarif-2.1.0.json");
    stream_word(&json, "version", "2.1.0");
    open_single(&json, "runs");
    write_tool(&json, outcome);
    write_results(&json, outcome);
    close_single(&json);
    stream_close(&json, '}');
    stream_finish(&json);
}
