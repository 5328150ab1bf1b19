add_executable(bench_lift_truth truth.c)
target_link_libraries(bench_lift_truth PRIVATE ${DW_LIBRARY} ${ELF_LIBRARY})

# `./dev bench` unpacks the libraries into libraries/amd64 and libraries/arm64.
abide_bench(lift COMMAND ${PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/score.py
  $<TARGET_FILE:abide_command> $<TARGET_FILE:bench_lift_truth> ${PROJECT_BINARY_DIR}/libraries
  DEPENDS bench_lift_truth)
