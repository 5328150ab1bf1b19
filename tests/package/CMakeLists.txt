# What is installed is the plain native build.
if(NOT CMAKE_CROSSCOMPILING AND NOT ABIDE_SANITIZE)
  abide_python_test(test_install.py)
  abide_python_test(test_newcomer.py)
  set_tests_properties(package.newcomer PROPERTIES COST 100) # it is the longest, so it starts first
endif()
