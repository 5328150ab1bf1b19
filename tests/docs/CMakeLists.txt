# The manual's commands run against an installation, which is of the plain native build.
if(NOT ABIDE_SANITIZE)
  abide_python_tests(${CMAKE_CURRENT_SOURCE_DIR})
endif()
