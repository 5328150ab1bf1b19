add_executable(bench_libffi main.c ../calls/race.c)
target_include_directories(bench_libffi PRIVATE ..)
target_link_libraries(bench_libffi PRIVATE abide bench_cases ffi m)

abide_bench(libffi COMMAND $<TARGET_FILE:bench_libffi> $<TARGET_FILE:abide_ffi>
  DEPENDS bench_libffi)
abide_bench(ctypes
  COMMAND ${PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/python.py $<TARGET_FILE_DIR:abide_ffi>)
