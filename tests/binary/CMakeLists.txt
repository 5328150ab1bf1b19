# `describe` prints what the library reads, for the Python tests to compare with binutils.
add_executable(describe describe.c)
target_link_libraries(describe PRIVATE test_support)

abide_c_test(test_models.c interpreter.c execution_x86_64.c execution_aarch64.c)

abide_python_tests(${CMAKE_CURRENT_SOURCE_DIR})
