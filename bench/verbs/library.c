// Does one verb's job through the shared libraries, and prints the CPU seconds that it took, from
// making the context to freeing it.
//
// usage: bench_verbs VERB FILE
#include <abide/binary.h>
#include <abide/il.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

typedef struct Job {
    abide_context *context;
    const abide_convention *host;
    const char *path;
    const char *text; // the file's contents, up to any zero byte
} Job;

static void require(bool holds) {
    if (holds)
        return;
    (void)fprintf(stderr, "%s\n", abide_error());
    exit(1);
}

// The functions are f0, f1 and so on.
static void place(const Job *job) {
    const abide_declarations *declarations = abide_declarations_parse(job->host, job->text);
    require(declarations);
    for (unsigned i = 0;; i++) {
        char name[16];
        (void)snprintf(name, sizeof name, "f%u", i);
        const abide_type *type = abide_declarations_find(declarations, name);
        if (!type)
            return;
        const abide_signature *signature =
            abide_signature_new(job->host, abide_type_prototype(type));
        require(abide_signature_placement(signature));
        abide_signature_release(signature);
    }
}

// The function returns an int, and no parameter is larger than a double. abs reads the first.
static void call(const Job *job) {
    enum { MAX_PARAMS = 1024 };
    double zero = 0;
    void *args[MAX_PARAMS];
    for (size_t i = 0; i < MAX_PARAMS; i++)
        args[i] = &zero;
    const abide_stub stub =
        abide_stub_get(abide_signature_parse(job->context, job->host, job->text));
    require(stub);
    int result = 0;
    stub((abide_fn)abs, &result, args);
}

static void bridge(const Job *job) {
    const abide_convention *other = abide_convention_get(job->context, "x86_64-ms-abi");
    require(abide_bridge_new(abide_signature_parse(job->context, other, job->text),
                             abide_signature_parse(job->context, job->host, job->text),
                             (abide_fn)abs));
}

static void build(const Job *job) {
    char *object = abide_module_write(abide_module_parse(job->host, job->path, job->text),
                                      ABIDE_FORMAT_OBJECT, NULL);
    require(object);
    free(object);
}

static void run(const Job *job) {
    const abide_code *code =
        abide_module_load(abide_module_parse(job->host, job->path, job->text), NULL, 0);
    const abide_fn entry = abide_code_function(code, "main");
    require(entry);
    ((int (*)(void))entry)();
}

static void lift(const Job *job) {
    require(abide_program_open(job->context, job->path,
                               &(abide_program_options){.no_debug_info = true}));
}

static void check(const Job *job) {
    require(abide_check_file(abide_checker_new(job->context, NULL), job->path));
}

static char *contents_of(const char *path) {
    FILE *file = fopen(path, "r");
    char *text = NULL;
    size_t size = 0;
    if (!file || getdelim(&text, &size, '\0', file) < 0) {
        perror(path);
        exit(1);
    }
    (void)fclose(file);
    return text;
}

static clock_t start;

// At exit, since a program that is run may end the process itself.
static void print_time(void) {
    printf("\n%f\n", (double)(clock() - start) / CLOCKS_PER_SEC);
}

int main(int count, char **arguments) {
    static const struct {
        const char *name;
        void (*work)(const Job *job);
    } verbs[] = {{"place", place}, {"call", call}, {"bridge", bridge}, {"build", build},
                 {"run", run},     {"lift", lift}, {"check", check}};
    for (size_t i = 0; count == 3 && i < sizeof verbs / sizeof *verbs; i++) {
        if (strcmp(arguments[1], verbs[i].name) != 0)
            continue;
        char *text = contents_of(arguments[2]);
        require(atexit(print_time) == 0);
        start = clock();
        abide_context *context = abide_context_new();
        verbs[i].work(&(Job){context, abide_convention_get(context, "host"), arguments[2], text});
        abide_context_free(context);
        free(text);
        return 0;
    }
    (void)fputs("usage: bench_verbs VERB FILE\n", stderr);
    return 2;
}
