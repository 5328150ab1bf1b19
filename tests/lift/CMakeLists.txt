# The tests compile these for themselves; this target is for the linter.
file(GLOB programs programs/*.c)
add_library(lift_programs OBJECT EXCLUDE_FROM_ALL ${programs})

abide_c_test(test_interface.c)
if(NOT CMAKE_CROSSCOMPILING)
  # The example drives the public interface, through the shared libraries.
  add_executable(example_follow ${PROJECT_SOURCE_DIR}/examples/chains/follow.c)
  target_link_libraries(example_follow PRIVATE abide_binary)
  foreach(name signatures forms execution hazards boogie chains progress)
    abide_python_test(test_${name}.py)
  endforeach()
endif()
