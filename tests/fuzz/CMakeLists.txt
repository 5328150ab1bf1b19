# One program holds every target. `./dev fuzz` builds it with libFuzzer; elsewhere it only replays.
if(CMAKE_CROSSCOMPILING)
  return()
endif()

add_executable(fuzzer harness.c binaries.c compiling.c placing.c simulating.c)
target_include_directories(fuzzer PRIVATE ${PROJECT_SOURCE_DIR}/src ..)
target_link_libraries(fuzzer PRIVATE abide_binary_static)
target_link_options(fuzzer PRIVATE LINKER:--wrap=open LINKER:--wrap=nanosleep
  LINKER:--wrap=getrandom LINKER:--wrap=clock_gettime)
if(ABIDE_SANITIZE MATCHES fuzzer)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
else()
  target_sources(fuzzer PRIVATE replay.c)
  target_link_libraries(fuzzer PRIVATE test_support)
  abide_python_test(test_seeds.py)
endif()
