// Prints signatures as a C header or as JSON, one function at a time.
#include "cli/lift.h"

#include <inttypes.h>

// ---- JSON ----

static void write_registers(Stream *json, const char *key, const Architecture *architecture,
                            abide_places places) {
    stream_open(json, key, '[');
    for (size_t i = 0; i < places.count; i++)
        stream_word(json, NULL, architecture->registers[places.items[i].reg].name);
    stream_close(json, ']');
}

static void write_sizes(Stream *json, const char *key, abide_places places) {
    stream_open(json, key, '[');
    for (size_t i = 0; i < places.count; i++) {
        if (places.items[i].size)
            stream_number(json, NULL, places.items[i].size);
        else
            stream_text(json, NULL, NULL);
    }
    stream_close(json, ']');
}

static void write_stack(Stream *json, const char *key, abide_places places) {
    stream_open(json, key, '[');
    for (size_t i = 0; i < places.count; i++) {
        stream_open(json, NULL, '{');
        stream_number(json, "stack", places.items[i].stack);
        stream_number(json, "size", places.items[i].size);
        stream_close(json, '}');
    }
    stream_close(json, ']');
}

static void open_function(Stream *json, const abide_function *function, const char *member) {
    json->needs_line = true;
    stream_open(json, NULL, '{');
    stream_address(json, "address", function->address);
    stream_text(json, "name", function->name);
    if (member)
        stream_text(json, "file", member);
}

static void add_json(Report *report, const Convention *convention, const abide_function *function,
                     const char *member) {
    const Architecture *architecture = convention->architecture;
    Stream *json = &report->out;
    open_function(json, function, member);
    if (function->convention != convention)
        stream_text(json, "convention", function->convention->name);
    write_registers(json, "inputs", architecture, function->inputs);
    write_sizes(json, "input_sizes", function->inputs);
    write_stack(json, "stack_inputs", function->stack_inputs);
    write_registers(json, "outputs", architecture, function->outputs);
    write_registers(json, "other_inputs", architecture, function->other_inputs);
    write_registers(json, "other_outputs", architecture, function->other_outputs);
    stream_bool(json, "variadic", function->variadic);
    stream_bool(json, "noreturn", function->noreturn);
    stream_close(json, '}');
    if (function->problem) {
        open_function(&report->unanalysed, function, member);
        stream_text(&report->unanalysed, "reason", function->problem);
        stream_close(&report->unanalysed, '}');
    }
}

// ---- C ----

// Text that can neither end a comment nor drive a terminal.
static const char *for_comment(Arena *arena, const char *text) {
    char *safe = ab_printable(arena, text);
    for (char *star = safe; (star = strchr(star, '*')) != NULL;)
        *star = '_';
    return safe;
}

static void add_prototype(Report *report, Arena *scratch, const Convention *convention,
                          const abide_function *function, const Layout *declared) {
    if (function->problem)
        ab_append_format(&report->unanalysed.text,
                         "/* Only partly analysed: %s%s0x%" PRIx64 ": %s */\n",
                         function->name ? for_comment(scratch, function->name) : "",
                         function->name ? " at " : "", function->address,
                         for_comment(scratch, function->problem));
    ab_header_add(&report->header, function, declared ? declared->prototype : NULL,
                  function->convention == convention
                      ? NULL
                      : for_comment(scratch, function->convention->name));
}

// ---- Either ----

static void begin(Report *report, const Convention *convention) {
    report->has_begun = true;
    report->out.text.arena = report->unanalysed.text.arena = report->arena;
    report->header.out = &report->out.text;
    if (report->is_json) {
        stream_open(&report->out, NULL, '{');
        stream_text(&report->out, "convention", convention ? convention->name : NULL);
        stream_open(&report->out, "functions", '[');
        stream_open(&report->unanalysed, "unanalysed", '[');
    } else if (convention) {
        ab_append_format(&report->out.text, "/* Signatures under %s. */\n",
                         for_comment(report->arena, convention->name));
    }
}

void cli_report_signatures(Report *report, const Analysis *analysis, const bool *is_chosen,
                           const char *member) {
    const Subject *subject = analysis->subject;
    const Convention *convention = subject->roles->convention;
    Arena *scratch = ab_temporary_arena();
    if (!report->has_begun)
        begin(report, convention);
    if (member && !report->is_json && !is_chosen)
        ab_append_format(&report->out.text, "\n/* %s */\n", for_comment(scratch, member));
    for (uint32_t i = 0; i < subject->count; i++) {
        if (!subject->procedures[i].has_code || (is_chosen && !is_chosen[i]))
            continue;
        ab_arena_reset(scratch);
        const abide_function function = ab_signature_of(scratch, analysis, i);
        if (report->is_json)
            add_json(report, convention, &function, member);
        else
            add_prototype(report, scratch, convention, &function, subject->procedures[i].declared);
        stream_flush(&report->out);
    }
}

void cli_finish_report(Report *report) {
    if (!report->has_begun)
        begin(report, NULL);
    if (report->is_json) {
        ab_append_string(&report->out.text, "],\n");
        ab_append_string(&report->unanalysed.text, "]}\n");
    }
    stream_flush(&report->out);
    stream_flush(&report->unanalysed);
}
