# Compiler flags for all of the project's code.
set(CMAKE_C_STANDARD 17)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra -Wshadow
  "$<$<COMPILE_LANGUAGE:C>:-Wstrict-prototypes;-Wmissing-prototypes>"
  # A guard's failure branch reads no variable that setjmp could clobber (src/base/guard.h).
  $<$<C_COMPILER_ID:GNU>:-Wno-clobbered>
  $<$<BOOL:${ABIDE_WERROR}>:-Werror>)

if(ABIDE_SANITIZE)
  add_compile_options(-fsanitize=${ABIDE_SANITIZE} -fno-sanitize-recover=all
    -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${ABIDE_SANITIZE})
  # clang's check also reports NULL + 0, which is the end of an empty array, and which gcc's allows.
  add_compile_options($<$<C_COMPILER_ID:Clang>:-fno-sanitize=pointer-overflow>)
endif()

# Marks the code as fit for the processor's branch protection, which one unmarked library turns off
# for the whole process.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$")
  set(ABIDE_HOST x86_64)
  add_compile_options(-fcf-protection=full)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
  set(ABIDE_HOST aarch64)
  add_compile_options(-mbranch-protection=standard)
endif()

# The stricter flags of the product's own source.
function(abide_product_flags target)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/include
    ${PROJECT_SOURCE_DIR}/src)
  target_compile_options(${target} PRIVATE -Wpedantic -Wconversion -Wcast-qual -Wformat=2 -Wundef
    -Wvla -Wwrite-strings -fvisibility=hidden -fno-semantic-interposition -ffunction-sections
    -fdata-sections)
endfunction()
