# libabide, shared and static, from one set of objects.
set(library_layers base ctype convention emit runtime il lower nstar simulate arch)
list(TRANSFORM library_layers REPLACE ".+" "${PROJECT_SOURCE_DIR}/src/\\0/*.c")
file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS ${library_layers})
list(FILTER library_sources EXCLUDE REGEX "/src/arch/([^/]+/(decode|check|libffi)/|(decoders|rules)[.]c)")

file(GLOB_RECURSE descriptions CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/conventions/*.abi)
set(embedded ${PROJECT_BINARY_DIR}/builtin_conventions.c)
add_custom_command(OUTPUT ${embedded}
  COMMAND ${CMAKE_COMMAND} -DFOLDER=${PROJECT_SOURCE_DIR}/conventions -DOUTPUT=${embedded}
    -P ${PROJECT_SOURCE_DIR}/cmake/embed_conventions.cmake
  DEPENDS ${descriptions} ${PROJECT_SOURCE_DIR}/cmake/embed_conventions.cmake
  COMMENT "Embedding conventions")

add_library(abide_objects OBJECT ${library_sources} ${embedded})
abide_product_flags(abide_objects)
target_compile_options(abide_objects PRIVATE -fvisibility=default) # see libabide.map.in
if(ABIDE_HOST)
  target_compile_definitions(abide_objects PRIVATE ABIDE_HOST=${ABIDE_HOST})
endif()

add_library(abide SHARED $<TARGET_OBJECTS:abide_objects>)
add_library(abide_static STATIC $<TARGET_OBJECTS:abide_objects>)
set_target_properties(abide PROPERTIES VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR})
set_target_properties(abide_static PROPERTIES OUTPUT_NAME abide)
configure_file(cmake/libabide.map.in libabide.map @ONLY)
target_link_options(abide PRIVATE LINKER:--gc-sections LINKER:--as-needed LINKER:-Bsymbolic
  LINKER:--version-script=${PROJECT_BINARY_DIR}/libabide.map)
foreach(library abide abide_static)
  target_include_directories(${library} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
    $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  target_link_libraries(${library} PRIVATE Threads::Threads m)
  add_library(abide::${library} ALIAS ${library})
endforeach()

# These take room for a frame of any size on the stack.
set_source_files_properties(${PROJECT_SOURCE_DIR}/src/runtime/interpreter.c
  ${PROJECT_SOURCE_DIR}/src/libffi/calls.c PROPERTIES COMPILE_OPTIONS -fstack-clash-protection)
