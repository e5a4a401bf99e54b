# How every C file of the project is compiled. No flag names a CPU: kernels are chosen at run time.
if(PROJECT_IS_TOP_LEVEL)
  if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
  endif()
  set(CMAKE_C_FLAGS_RELEASE "-O2")
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
add_compile_definitions(_POSIX_C_SOURCE=200809L _DEFAULT_SOURCE _FILE_OFFSET_BITS=64)

# A field that an initialiser leaves out means the default, throughout.
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wstrict-prototypes -Wvla
                    -Wno-missing-field-initializers $<$<BOOL:${TILEWRIGHT_WERROR}>:-Werror>)
# Fusing a multiply with an add would make the bytes depend on the CPU.
add_compile_options(-ffp-contract=off)

if(TILEWRIGHT_SANITIZE)
  add_compile_options(-fsanitize=${TILEWRIGHT_SANITIZE} -fno-sanitize-recover=all -O1 -g1
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${TILEWRIGHT_SANITIZE})
  if(TILEWRIGHT_SANITIZE MATCHES address AND CMAKE_C_COMPILER_ID STREQUAL "Clang"
     AND NOT TILEWRIGHT_FUZZ)
    # Long functions check their accesses by calls, which halves the time to compile the kernels.
    add_compile_options("SHELL:-mllvm -asan-instrumentation-with-call-threshold=100")
  endif()
endif()
if(TILEWRIGHT_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
  add_link_options(-fsanitize=fuzzer-no-link)
endif()
