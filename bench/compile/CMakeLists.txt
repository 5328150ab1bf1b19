abide_bench(compile COMMAND ${PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/measure.py
  ${PROJECT_BINARY_DIR}/abide)

# measure.py compiles these itself. The target gives the linters their commands.
file(GLOB programs CONFIGURE_DEPENDS programs/*.c)
add_library(bench_compile_programs OBJECT EXCLUDE_FROM_ALL ${programs})
