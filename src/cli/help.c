// A verb's --help, wrapped for a terminal.
#include "cli/help.h"

#include <stdio.h>

enum { LINE_WIDTH = 80, MEANING_COLUMN = 26 };

// Brackets and quotes keep `[-c CONV]` and `'C DECLARATIONS'` on one line.
static int word_length(const char *word) {
    const int closing = *word == '[' ? ']' : *word == '\'' ? '\'' : '\0';
    const char *closed = closing ? strchr(word + 1, closing) : NULL;
    const char *rest = closed ? closed : word;
    return (int)(rest + strcspn(rest, " ") - word);
}

// Goes on from `column`, and starts later lines there too.
static void print_wrapped(const char *text, int column) {
    for (int at = column; *text; text += strspn(text, " ")) {
        const int length = word_length(text);
        if (at > column && at + 1 + length > LINE_WIDTH)
            at = printf("\n%*s", column, "") - 1;
        at += printf("%s%.*s", at > column ? " " : "", length, text);
        text += length;
    }
    putchar('\n');
}

void cli_print_help(const Verb *verb) {
    print_wrapped(verb->usage, printf("usage: abide %s ", verb->name));
    printf("\n%s.\n\n", verb->summary);
    for (const HelpRow *row = verb->rows; row->term || row->meaning; row++) {
        if (!row->term && row != verb->rows)
            putchar('\n');
        print_wrapped(row->meaning,
                      row->term ? printf("  %-*s ", MEANING_COLUMN - 3, row->term) : 0);
    }
    printf("\nExample:\n  %s\n", verb->example);
}
