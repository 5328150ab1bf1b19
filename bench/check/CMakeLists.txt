abide_bench(check COMMAND ${PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/libraries.py ${PROJECT_BINARY_DIR}/abide
  ${PROJECT_BINARY_DIR}/arm64-libraries)
