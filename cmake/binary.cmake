# libabide-binary, shared and static: reading, lifting and checking machine code.
find_path(ZYDIS_INCLUDE_DIR Zydis/Zydis.h REQUIRED)
find_path(ELFUTILS_INCLUDE_DIR elfutils/libdw.h REQUIRED)
find_library(ZYDIS_LIBRARY Zydis REQUIRED)
find_library(DW_LIBRARY dw REQUIRED)
find_library(ELF_LIBRARY elf REQUIRED)
# The command starts faster with archives.
find_library(DW_ARCHIVE NAMES libdw.a dw REQUIRED)
find_library(ELF_ARCHIVE NAMES libelf.a elf REQUIRED)
find_library(Z_ARCHIVE NAMES libz.a z REQUIRED)

set(binary_layers binary/*.c lift/*.c check/*.c arch/*/decode/*.c arch/decoders.c
  arch/*/check/*.c arch/rules.c)
list(TRANSFORM binary_layers PREPEND ${PROJECT_SOURCE_DIR}/src/)
file(GLOB_RECURSE binary_sources CONFIGURE_DEPENDS ${binary_layers})

add_library(abide_binary_objects OBJECT ${binary_sources})
abide_product_flags(abide_binary_objects)
target_include_directories(abide_binary_objects SYSTEM PRIVATE ${ZYDIS_INCLUDE_DIR}
  ${ELFUTILS_INCLUDE_DIR})

add_library(abide_binary SHARED $<TARGET_OBJECTS:abide_binary_objects>)
set_target_properties(abide_binary PROPERTIES VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR} INSTALL_RPATH $ORIGIN)
target_link_libraries(abide_binary PUBLIC abide
  PRIVATE ${ZYDIS_LIBRARY} ${DW_LIBRARY} ${ELF_LIBRARY} m)
target_link_options(abide_binary PRIVATE LINKER:--gc-sections LINKER:--as-needed)

add_library(abide_binary_static STATIC $<TARGET_OBJECTS:abide_binary_objects>)
target_link_libraries(abide_binary_static PUBLIC abide_static PRIVATE
  "$<BUILD_INTERFACE:${ZYDIS_LIBRARY};${DW_ARCHIVE};${ELF_ARCHIVE};${Z_ARCHIVE}>"
  "$<INSTALL_INTERFACE:Zydis;dw;elf>")

foreach(library abide_binary abide_binary_static)
  set_target_properties(${library} PROPERTIES OUTPUT_NAME abide-binary)
  add_library(abide::${library} ALIAS ${library})
endforeach()
