# The manual's commands run against an installation, which is of the plain native build.
if(NOT CMAKE_CROSSCOMPILING AND NOT ABIDE_SANITIZE)
  file(GLOB python_tests CONFIGURE_DEPENDS test_*.py)
  foreach(path ${python_tests})
    abide_python_test(${path})
  endforeach()
endif()
