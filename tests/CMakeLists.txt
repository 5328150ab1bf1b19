# Each folder here tests one layer. Its test_*.c files are cmocka programs and its test_*.py files
# are unittest modules that drive the command. A folder with a CMakeLists.txt says for itself what
# to run.
find_path(CMOCKA_INCLUDE_DIR cmocka.h REQUIRED)
find_library(CMOCKA_LIBRARY cmocka REQUIRED)
find_program(PYTHON python3 HINTS /usr/bin REQUIRED)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.c)
add_library(test_support STATIC ${support_sources})
target_include_directories(test_support PUBLIC ${PROJECT_SOURCE_DIR}/src
  ${CMAKE_CURRENT_SOURCE_DIR})
target_include_directories(test_support SYSTEM PUBLIC ${CMOCKA_INCLUDE_DIR})
target_compile_definitions(test_support PUBLIC PROJECT_ROOT="${PROJECT_SOURCE_DIR}")
target_link_libraries(test_support PUBLIC abide_binary_static ${CMOCKA_LIBRARY} Threads::Threads m)
target_link_options(test_support PUBLIC LINKER:--as-needed)
# support/allocation.c makes allocations fail on demand.
set(failing malloc calloc realloc mmap munmap mprotect ab_arena_take ab_array_grow
  Dwarf_Abbrev_Hash_init Dwarf_Abbrev_Hash_insert)
list(TRANSFORM failing PREPEND LINKER:--wrap=)
target_link_options(test_support PUBLIC ${failing} LINKER:--undefined=__wrap_malloc)

# tests/LAYER/test_NAME.EXT is the test LAYER.NAME.
function(abide_test_name path variable)
  file(REAL_PATH ${path} path)
  string(REGEX REPLACE ".*/([^/]+)/test_([^/.]+)[.][a-z]+$" "\\1.\\2" name ${path})
  set(${variable} ${name} PARENT_SCOPE)
endfunction()

# The target has the test's name. Further arguments are more sources.
function(abide_c_test path)
  abide_test_name(${path} name)
  add_executable(${name} ${path} ${ARGN})
  target_link_libraries(${name} PRIVATE test_support)
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES TIMEOUT 600)
endfunction()

# The module finds the build through tests/support/command.py.
function(abide_python_test path)
  abide_test_name(${path} name)
  file(REAL_PATH ${path} path)
  add_test(NAME ${name} COMMAND ${PYTHON} -B ${path})
  list(JOIN CMAKE_CROSSCOMPILING_EMULATOR " " emulator)
  set(environment PYTHONPATH=${PROJECT_SOURCE_DIR}/tests ABIDE_BUILD=${PROJECT_BINARY_DIR}
    ABIDE_HOST=${ABIDE_HOST} ABIDE_EMULATOR=${emulator} ABIDE_SANITIZE=${ABIDE_SANITIZE}
    ABIDE_CC=${CMAKE_C_COMPILER})
  set_tests_properties(${name} PROPERTIES TIMEOUT 600 ENVIRONMENT "${environment}")
endfunction()

# All of a folder's, unless the build is for another processor.
function(abide_python_tests folder)
  if(CMAKE_CROSSCOMPILING)
    return()
  endif()
  file(GLOB paths CONFIGURE_DEPENDS ${folder}/test_*.py)
  foreach(path ${paths})
    abide_python_test(${path})
  endforeach()
endfunction()

file(GLOB folders CONFIGURE_DEPENDS LIST_DIRECTORIES true *)
foreach(folder ${folders})
  if(NOT IS_DIRECTORY ${folder})
    continue()
  endif()
  file(GLOB own_list CONFIGURE_DEPENDS ${folder}/CMakeLists.txt)
  if(own_list)
    add_subdirectory(${folder})
    continue()
  endif()
  file(GLOB c_tests CONFIGURE_DEPENDS ${folder}/test_*.c)
  foreach(path ${c_tests})
    abide_c_test(${path})
  endforeach()
  abide_python_tests(${folder})
endforeach()
