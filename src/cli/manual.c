// The manual page: each verb's help, between the sections that are common to all.
#include "cli/help.h"

#include <stdio.h>

static const char opening[] =
    ".TH ABIDE 1 \"\" \"Abide " ABIDE_VERSION "\" \"User Commands\"\n"
    ".ad l\n"
    ".nh\n"
    ".SH NAME\n"
    "abide \\- place, call, compile, lift and check under any calling convention\n"
    ".SH SYNOPSIS\n"
    ".B abide\n"
    ".I VERB\n"
    ".RI [ ARGUMENT ...]\n"
    ".SH DESCRIPTION\n"
    "A calling convention is described once, as data, and every verb works from that description.\n"
    ".PP\n"
    ".I CONV\n"
    "is a built-in name such as\n"
    ".BR x86_64\\-sysv ,\n"
    ".BR host ,\n"
    "or the path of an .abi file, followed by any settings as\n"
    ".IR ,key=value .\n"
    "It decides the processor and the data model.\n"
    "Without one, a binary has the convention that its header implies, and all else has\n"
    ".BR host .\n"
    ".SH VERBS\n";

static const char closing[] =
    ".SH EXIT STATUS\n"
    ".TP\n0\nSuccess.\n"
    ".TP\n1\nThe input is at fault: a finding, or an error of syntax or type.\n"
    ".TP\n2\nThe call is wrong, or a file cannot be read or written.\n"
    ".PP\n"
    ".B abide run\n"
    "exits with the program's status.\n"
    ".SH ENVIRONMENT\n"
    ".TP\n.B CC\nThe C compiler that preprocesses headers and links executables.\n"
    ".TP\n.B CPPFLAGS\nOptions for preprocessing a header, such as \\-I.\n"
    ".TP\n.BR IA64_AS \", \" IA64_LD\nThe assembler and the linker for Itanium.\n"
    ".TP\n.B NO_COLOR\nTurns off colour on a terminal.\n"
    ".TP\n.B TMPDIR\nThe folder for temporary files.\n"
    ".SH FILES\n"
    "Under the prefix of the installation, such as /usr:\n"
    ".TP\n.I share/abide/conventions\nCopies of the built-in descriptions, to read and to adapt.\n"
    ".TP\n.I share/doc/abide\nThe full manual, which starts at README.md, and examples.\n"
    ".SH SEE ALSO\n"
    ".BR as (1),\n.BR cc (1),\n.BR objdump (1)\n";

// As one line of text: no character of it is a request, an escape or a typographer's variant.
static void print_escaped(const char *text) {
    printf("\\&");
    for (; *text; text++) {
        switch (*text) {
        case '-': printf("\\-"); break;
        case '\\': printf("\\e"); break;
        case '\'': printf("\\(aq"); break;
        case '`': printf("\\(ga"); break;
        default: putchar(*text);
        }
    }
    putchar('\n');
}

static void print_verb(const Verb *verb) {
    printf(".SS %s\n.B abide %s\n", verb->name, verb->name);
    print_escaped(verb->usage);
    printf(".PP\n%s.\n", verb->summary);
    for (const HelpRow *row = verb->rows; row->term || row->meaning; row++) {
        if (row->term) {
            printf(".TP\n.B\n");
            print_escaped(row->term);
        } else {
            puts(".PP");
        }
        print_escaped(row->meaning);
    }
    printf(".PP\nExample:\n.RS\n.nf\n");
    print_escaped(verb->example);
    printf(".fi\n.RE\n");
}

void cli_print_manual(const Verb *const *verbs, size_t count) {
    printf("%s", opening);
    for (size_t i = 0; i < count; i++)
        print_verb(verbs[i]);
    printf("%s", closing);
}
