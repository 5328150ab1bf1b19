add_library(robustness_sample MODULE sample.c)
target_compile_options(robustness_sample PRIVATE -g2 -O2 -fno-sanitize=all)
target_link_options(robustness_sample PRIVATE -fno-sanitize=all -nostdlib)

add_library(robustness_jobs OBJECT jobs.c)
target_link_libraries(robustness_jobs PRIVATE test_support)
target_compile_definitions(robustness_jobs PRIVATE SAMPLE_PATH="$<TARGET_FILE:robustness_sample>")
foreach(name allocation threads)
  abide_c_test(test_${name}.c $<TARGET_OBJECTS:robustness_jobs>)
  add_dependencies(robustness.${name} robustness_sample)
endforeach()

# Only what is linked into a test can have its allocations fail.
if(TARGET abide_ffi)
  abide_c_test(test_libffi.c $<TARGET_OBJECTS:abide_ffi>)
endif()

abide_python_tests(${CMAKE_CURRENT_SOURCE_DIR})
