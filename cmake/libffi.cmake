# libffi.so.8. It has a folder of its own, built and installed, so that it replaces the system's only
# for a program that is given that folder in LD_LIBRARY_PATH.
file(GLOB libffi_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/libffi/*.c
  ${PROJECT_SOURCE_DIR}/src/arch/*/libffi/*.c)
set(libffi_versions ${PROJECT_SOURCE_DIR}/src/libffi/versions.map)

add_library(abide_ffi SHARED ${libffi_sources})
abide_product_flags(abide_ffi)
set_target_properties(abide_ffi PROPERTIES OUTPUT_NAME ffi SOVERSION 8 LINK_DEPENDS ${libffi_versions}
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libffi)
target_link_libraries(abide_ffi PRIVATE abide_static)
# Its code and signatures last as long as the process, so it is never unloaded.
target_link_options(abide_ffi PRIVATE LINKER:--version-script=${libffi_versions} LINKER:--gc-sections
  LINKER:--as-needed LINKER:-Bsymbolic-functions LINKER:-z,nodelete)
install(TARGETS abide_ffi LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/abide/libffi NAMELINK_SKIP)
