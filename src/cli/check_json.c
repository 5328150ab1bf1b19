// Writes findings as Abide's own JSON.
#include "cli/check.h"

#include "cli/stream.h"

static void write_finding(Stream *json, const abide_finding *finding) {
    const abide_site *site = &finding->site;
    stream_open(json, NULL, '{');
    stream_name(json, "file", finding->file);
    stream_name(json, "function", finding->function);
    stream_address(json, "address", site->address);
    stream_word(json, "rule", finding->rule);
    stream_word(json, "severity", cli_severity(finding));
    stream_text(json, "register", finding->reg);
    stream_name(json, "message", finding->message);
    stream_name(json, "instruction", site->instruction);
    stream_name(json, "source", site->source);
    if (site->source)
        stream_number(json, "line", site->line);
    else
        stream_text(json, "line", NULL);
    stream_open(json, "path", '[');
    for (size_t i = 0; i < finding->path_count; i++)
        stream_address(json, NULL, finding->path[i].address);
    stream_close(json, ']');
    stream_close(json, '}');
}

static void write_unanalysed(Stream *json, const abide_unanalysed *function) {
    stream_open(json, NULL, '{');
    stream_name(json, "file", function->file);
    stream_name(json, "function", function->function);
    stream_address(json, "address", function->address);
    stream_name(json, "reason", function->reason);
    stream_close(json, '}');
}

void cli_print_outcome_json(const Outcome *outcome) {
    Stream json = {.text.arena = outcome->arena};
    stream_open(&json, NULL, '{');
    stream_number(&json, "functions", (int64_t)outcome->function_count);
    stream_open(&json, "unanalysed", '[');
    for (uint32_t i = 0; i < outcome->unanalysed.count; i++)
        write_unanalysed(&json, &outcome->unanalysed.items[i]);
    stream_close(&json, ']');
    stream_open(&json, "findings", '[');
    for (uint32_t i = 0; i < outcome->findings.count; i++)
        write_finding(&json, &outcome->findings.items[i]);
    stream_close(&json, ']');
    stream_number(&json, "exempt", (int64_t)outcome->exempt_count);
    stream_number(&json, "in_baseline", (int64_t)outcome->known_count);
    stream_close(&json, '}');
    stream_finish(&json);
}
