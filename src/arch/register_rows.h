// Macros that write runs of numbered registers into a table or a list.
#ifndef ABIDE_ARCH_REGISTER_ROWS_H
#define ABIDE_ARCH_REGISTER_ROWS_H

#include "convention/architecture.h"

// clang-format off
#define ROW(name, class_of, size) {name, class_of, size, false}
#define CONSTANT_ROW(name, class_of, size) {name, class_of, size, true}

// Each takes a prefix, then a class and a size.
#define ROWS_0_1(p, ...) ROW(p "0", __VA_ARGS__), ROW(p "1", __VA_ARGS__)
#define ROWS_2_3(p, ...) ROW(p "2", __VA_ARGS__), ROW(p "3", __VA_ARGS__)
#define ROWS_4_5(p, ...) ROW(p "4", __VA_ARGS__), ROW(p "5", __VA_ARGS__)
#define ROWS_6_7(p, ...) ROW(p "6", __VA_ARGS__), ROW(p "7", __VA_ARGS__)
#define ROWS_8_9(...) ROWS_NAMED("8", "9", __VA_ARGS__)
#define ROWS_NAMED(a, b, p, ...) ROW(p a, __VA_ARGS__), ROW(p b, __VA_ARGS__)
#define ROWS_2_7(...) ROWS_2_3(__VA_ARGS__), ROWS_4_5(__VA_ARGS__), ROWS_6_7(__VA_ARGS__)
#define ROWS_0_3(...) ROWS_0_1(__VA_ARGS__), ROWS_2_3(__VA_ARGS__)
#define ROWS_0_7(...) ROWS_0_1(__VA_ARGS__), ROWS_2_7(__VA_ARGS__)
#define ROWS_2_9(...) ROWS_2_7(__VA_ARGS__), ROWS_8_9(__VA_ARGS__)
#define ROWS_0_9(...) ROWS_0_1(__VA_ARGS__), ROWS_2_9(__VA_ARGS__)
#define ROWS_2_29(p, ...) \
    ROWS_2_9(p, __VA_ARGS__), ROWS_0_9(p "1", __VA_ARGS__), ROWS_0_9(p "2", __VA_ARGS__)
#define ROWS_0_31(p, ...) \
    ROWS_0_1(p, __VA_ARGS__), ROWS_2_29(p, __VA_ARGS__), ROWS_0_1(p "3", __VA_ARGS__)
#define ROWS_2_59(p, ...) \
    ROWS_2_29(p, __VA_ARGS__), ROWS_0_9(p "3", __VA_ARGS__), ROWS_0_9(p "4", __VA_ARGS__), \
    ROWS_0_9(p "5", __VA_ARGS__)
#define ROWS_2_127(p, ...) \
    ROWS_2_59(p, __VA_ARGS__), ROWS_0_9(p "6", __VA_ARGS__), ROWS_0_9(p "7", __VA_ARGS__), \
    ROWS_0_9(p "8", __VA_ARGS__), ROWS_0_9(p "9", __VA_ARGS__), ROWS_0_9(p "10", __VA_ARGS__), \
    ROWS_0_9(p "11", __VA_ARGS__), ROWS_0_7(p "12", __VA_ARGS__)

// Aliases PREFIX0 to PREFIX7 for eight registers from `first`.
#define ALIASES_0_7(p, first, size) \
    {p "0", (first), size}, {p "1", (first) + 1, size}, {p "2", (first) + 2, size}, \
    {p "3", (first) + 3, size}, {p "4", (first) + 4, size}, {p "5", (first) + 5, size}, \
    {p "6", (first) + 6, size}, {p "7", (first) + 7, size}
#define ALIASES_0_15(p, first, size) \
    ALIASES_0_7(p, first, size), {p "8", (first) + 8, size}, {p "9", (first) + 9, size}, \
    {p "10", (first) + 10, size}, {p "11", (first) + 11, size}, {p "12", (first) + 12, size}, \
    {p "13", (first) + 13, size}, {p "14", (first) + 14, size}, {p "15", (first) + 15, size}

// For a list: registers in a row from `first`.
#define RUN_OF_2(first) (first), (first) + 1
#define RUN_OF_4(first) RUN_OF_2(first), RUN_OF_2((first) + 2)
#define RUN_OF_8(first) RUN_OF_4(first), RUN_OF_4((first) + 4)
#define RUN_OF_16(first) RUN_OF_8(first), RUN_OF_8((first) + 8)
#define RUN_OF_32(first) RUN_OF_16(first), RUN_OF_16((first) + 16)
// clang-format on

#endif
