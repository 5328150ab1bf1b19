# Each folder here is one benchmark, which `./dev bench NAME` runs.
find_program(PYTHON python3 HINTS /usr/bin REQUIRED)
add_custom_target(bench-programs)
add_custom_target(bench-all)
add_dependencies(bench-programs products)

# abide_bench(NAME COMMAND argument... [DEPENDS target...]). The terminal runs one at a time.
function(abide_bench name)
  cmake_parse_arguments(PARSE_ARGV 1 bench "" "" "COMMAND;DEPENDS")
  add_custom_target(bench-${name} USES_TERMINAL VERBATIM
    COMMAND ${CMAKE_COMMAND} -E env PYTHONDONTWRITEBYTECODE=1
      PYTHONPATH=${PROJECT_SOURCE_DIR}/bench:${PROJECT_SOURCE_DIR}/tests ${bench_COMMAND})
  add_dependencies(bench-${name} bench-programs)
  add_dependencies(bench-all bench-${name})
  if(bench_DEPENDS)
    add_dependencies(bench-programs ${bench_DEPENDS})
  endif()
endfunction()

file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(list ${lists})
  cmake_path(GET list PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
