# The abide command. Loading a shared library costs more than placing a prototype does, so it links
# archives where it can.
find_path(JANSSON_INCLUDE_DIR jansson.h REQUIRED)
find_library(JANSSON_LIBRARY NAMES libjansson.a jansson REQUIRED)

file(GLOB command_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/cli/*.c)
add_executable(abide_command ${command_sources})
abide_product_flags(abide_command)
set_target_properties(abide_command PROPERTIES OUTPUT_NAME abide)
target_include_directories(abide_command SYSTEM PRIVATE ${JANSSON_INCLUDE_DIR})
target_link_libraries(abide_command PRIVATE abide_binary_static ${JANSSON_LIBRARY}
  ${CMAKE_DL_LIBS})
target_link_options(abide_command PRIVATE LINKER:--gc-sections LINKER:--as-needed)
install(TARGETS abide_command)
install(FILES src/cli/completion.bash RENAME abide
  DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)

# The command writes its own manual page, so a cross build has none.
if(NOT CMAKE_CROSSCOMPILING)
  add_custom_command(OUTPUT abide.1 COMMAND abide_command --manual > abide.1 DEPENDS abide_command)
  add_custom_target(abide_manual ALL DEPENDS abide.1)
  install(FILES ${PROJECT_BINARY_DIR}/abide.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
endif()

# abide-qbe, which stands in for qbe.
add_executable(abide-qbe ${PROJECT_SOURCE_DIR}/src/cli/qbe/main.c)
abide_product_flags(abide-qbe)
target_link_libraries(abide-qbe PRIVATE abide_static)
target_link_options(abide-qbe PRIVATE LINKER:--gc-sections LINKER:--as-needed)
install(TARGETS abide-qbe)
