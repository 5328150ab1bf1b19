/* Abide: checking machine code against its convention, on every path. Link libabide-binary.
 *
 *     abide_checker *checker = abide_checker_new(context, NULL);
 *     const abide_report *report = abide_check_file(checker, "libsha.a");
 *     for (size_t i = 0; i < report->finding_count; i++)
 *         printf("%s: %s\n", report->findings[i].function, report->findings[i].message);
 *
 * Failures and lifetimes are as in abide.h. One thread at a time may use a checker. Names are the
 * file's own bytes. Addresses are as linked; in an object, they are offsets in a section.
 */
#ifndef ABIDE_CHECK_H
#define ABIDE_CHECK_H

#include <abide.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

typedef struct abide_checker abide_checker;

/* Zero it, and set what applies. */
typedef struct abide_check_options {
    const abide_convention *convention; /* instead of the one that a file's header implies */
    const char *header;                 /* a C header with prototypes, by path or as for #include */
    const char *config;                 /* the path of a configuration file */
} abide_check_options;

/* An instruction. */
typedef struct abide_site {
    uint64_t address;
    const char *place;       /* "name+0x1c" */
    const char *instruction; /* disassembled */
    const char *source;      /* the source file, or NULL if it is not known */
    uint32_t line;
} abide_site;

typedef struct abide_finding {
    const char *file;     /* the path, or "archive(member)" */
    const char *function; /* its name, or else its address as "0x1a40" */
    const char *rule;
    const char *reg; /* the register at fault, or NULL */
    const char *message;
    bool is_warning;
    abide_site site;
    /* The entry, where each jump on the way lands, and last where the fault shows. */
    const abide_site *path;
    size_t path_count;
} abide_finding;

/* A function of which something could not be decided. */
typedef struct abide_unanalysed {
    const char *file;
    const char *function;
    uint64_t address; /* of its entry */
    const char *reason;
    abide_site site; /* where the analysis stopped */
} abide_unanalysed;

typedef struct abide_report {
    size_t function_count; /* with the unanalysed ones */
    size_t exempt_count;   /* of findings and unanalysed functions that the configuration excuses */
    const abide_finding *findings;
    size_t finding_count;
    const abide_unanalysed *unanalysed;
    size_t unanalysed_count;
    /* A message for each member or file that could not be read. The others were checked. */
    const char *const *failures;
    size_t failure_count;
} abide_report;

/* `options` may be NULL. */
abide_checker *abide_checker_new(abide_context *context, const abide_check_options *options);

void abide_checker_release(abide_checker *checker);

/* Checks an object, an archive, a shared library or an executable. The report lasts as long as the
 * checker. */
const abide_report *abide_check_file(abide_checker *checker, const char *path);

/* Checks several files, and the objects among them as if they were linked. A file that cannot be
 * read is one of the report's failures. */
const abide_report *abide_check_files(abide_checker *checker, const char *const *paths,
                                      size_t count);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
