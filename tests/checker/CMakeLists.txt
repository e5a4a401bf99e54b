function(add_checker name)
  add_executable(${name} kernel_checker.c buffers.c direct_kernels.c ${ARGN})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(${name} PRIVATE tilewright_static)
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77)
endfunction()

add_checker(kernel_checker)

# qemu has no AVX-512, so a machine without it checks those kernels through SIMDe.
find_path(SIMDE_INCLUDE_DIR simde/x86/avx512.h)
if(SIMDE_INCLUDE_DIR AND CMAKE_C_COMPILER_ID STREQUAL "GNU" AND CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64" AND NOT CMAKE_C_FLAGS MATCHES "sanitize")
  add_checker(kernel_checker_emulated_avx512 emulated_avx512.c)
  target_compile_definitions(kernel_checker_emulated_avx512 PRIVATE TWI_EMULATED_AVX512)
  set_source_files_properties(emulated_avx512.c PROPERTIES COMPILE_OPTIONS "-mavx2;-mf16c;-O1;-Wno-psabi")
endif()
