# The callees and the C baseline are in a shared library, as users' code is.
add_library(bench_cases SHARED cases.c)
target_include_directories(bench_cases PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_compile_options(bench_cases PRIVATE -O2 -falign-functions=32)

add_executable(bench_empty empty.c)
add_executable(bench_calls main.c calling.c making.c race.c)
target_link_libraries(bench_calls PRIVATE abide bench_cases ffi m)

abide_bench(calls COMMAND $<TARGET_FILE:bench_calls>
  $<TARGET_FILE:abide_command> $<TARGET_FILE:bench_empty>
  DEPENDS bench_calls bench_empty)
