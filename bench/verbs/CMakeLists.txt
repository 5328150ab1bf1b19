add_executable(bench_verbs library.c)
target_link_libraries(bench_verbs PRIVATE abide_binary m)

abide_bench(verbs COMMAND ${PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/survey.py
  $<TARGET_FILE:abide_command> $<TARGET_FILE:bench_verbs> DEPENDS bench_verbs)
