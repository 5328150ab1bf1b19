# Generated code is run against functions that gcc compiled, and against machine.S.
enable_language(ASM CXX)
add_compile_options(-Wno-psabi)

foreach(name calls callbacks)
  abide_c_test(test_${name}.c calls.c)
endforeach()
foreach(name interpreter memory)
  abide_c_test(test_${name}.c calls.c refusal.c)
endforeach()
abide_c_test(test_unwinding.c calls.c exceptions.cpp)
foreach(name conventions moves)
  abide_c_test(test_${name}.c calls.c machine.S machine.c)
endforeach()

add_executable(example_jit ${PROJECT_SOURCE_DIR}/examples/jit/jit.c)
target_link_libraries(example_jit PRIVATE abide)
abide_python_test(test_command.py)
