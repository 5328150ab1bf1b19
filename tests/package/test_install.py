"""Installs the build, and uses it from outside as pkg-config and CMake users do."""

import unittest

from support import manual
from support.command import BUILD, CC, CommandTest, run

PROGRAM = r"""
#include <abide.h>
#include <stdio.h>
static int add(int a, int b) { return a + b; }
int main(void) {
    abide_context *context = abide_context_new();
    const abide_convention *host = abide_convention_get(context, "host");
    abide_stub stub = abide_stub_get(abide_signature_parse(context, host, "int add(int, int)"));
    int a = 40, b = 2, sum;
    void *args[] = {&a, &b};
    stub((abide_fn)add, &sum, args);
    printf("%d\n", sum);
    abide_context_free(context);
}
"""

# The two libraries share the context, and the message of a failure.
BINARY_PROGRAM = r"""
#include <abide/binary.h>
#include <stdio.h>
int main(int count, char **arguments) {
    abide_context *context = abide_context_new();
    abide_program *self = abide_program_open(context, arguments[0], NULL);
    printf("%d ", count && abide_program_convention(self) == abide_convention_get(context, "host"));
    puts(abide_program_open(context, "/dev/null", NULL) ? "" : abide_error());
    abide_context_free(context);
}
"""
BINARY_OUTPUT = "1 cannot read '/dev/null': it is empty\n"

PROJECT = """
cmake_minimum_required(VERSION 3.21)
project(user C)
find_package(abide REQUIRED)
foreach(library abide abide_static)
  add_executable(${library}_user user.c)
  target_link_libraries(${library}_user abide::${library})
endforeach()
add_library(plugin SHARED user.c)
target_link_libraries(plugin abide::abide_static)
foreach(library abide_binary abide_binary_static)
  add_executable(${library}_user binary_user.c)
  target_link_libraries(${library}_user abide::${library})
endforeach()
"""


class Install(CommandTest):
    def setUp(self):
        super().setUp()
        self.prefix = self.folder / "prefix"
        run("cmake", "--install", BUILD, "--prefix", self.prefix)
        self.source = self.write("user.c", PROGRAM)
        self.binary_source = self.write("binary_user.c", BINARY_PROGRAM)

    def test_pkg_config(self):
        environment = manual.installed_in(self.prefix)
        program = self.folder / "user"
        for compiler, static in (([CC, "-std=c99"], []), ([CC, "-static"], ["--static"]),
                                 (["g++", "-x", "c++"], [])):
            flags = run("pkg-config", *static, "--cflags", "--libs", "abide", env=environment)
            run(*compiler, "-Wall", "-Wpedantic", "-Werror", self.source, "-o", program,
                *flags.stdout.split())
            self.assertEqual(run(program, env=environment).stdout, "42\n")
        flags = run("pkg-config", "--cflags", "--libs", "abide-binary", env=environment)
        run(CC, self.binary_source, "-o", program, *flags.stdout.split())
        self.assertEqual(run(program, env=environment).stdout, BINARY_OUTPUT)

    def test_cmake_package(self):
        self.write("CMakeLists.txt", PROJECT)
        build = self.folder / "build"
        run("cmake", "-G", "Ninja", "-S", self.folder, "-B", build,
            f"-DCMAKE_PREFIX_PATH={self.prefix}")
        run("cmake", "--build", build)
        for program in ("abide_user", "abide_static_user"):
            self.assertEqual(run(build / program).stdout, "42\n")
        for program in ("abide_binary_user", "abide_binary_static_user"):
            self.assertEqual(run(build / program).stdout, BINARY_OUTPUT)


if __name__ == "__main__":
    unittest.main()
