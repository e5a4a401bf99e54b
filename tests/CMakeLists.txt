# Test programs run in the repository's root, and may use the library's private headers.
file(GLOB support CONFIGURE_DEPENDS support/*.c)
add_library(test_support STATIC ${support})
target_include_directories(test_support PUBLIC . ../src)
target_link_libraries(test_support PUBLIC tilewright_static ${cmocka_link})

# One program for each file that matches, named after it. Sets `programs` to their names.
function(add_programs pattern)
  file(GLOB sources CONFIGURE_DEPENDS ${pattern})
  set(programs "")
  foreach(source ${sources})
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} ${ARGN} ${source})
    target_link_libraries(${name} PRIVATE test_support)
    list(APPEND programs ${name})
  endforeach()
  set(programs ${programs} PARENT_SCOPE)
endfunction()

add_programs(unit/test_*.c)
foreach(name ${programs})
  add_test(NAME ${name} COMMAND ${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  # cmocka exits with 0 after a skip. Any failure is printed after this line.
  set_tests_properties(${name} PROPERTIES SKIP_REGULAR_EXPRESSION "SKIPPED TEST\\(S\\)\n*$")
  # CI runs those that mention threads under TSan.
  file(STRINGS unit/${name}.c mentions REGEX thread)
  if(mentions)
    set_tests_properties(${name} PROPERTIES LABELS threads)
  endif()
endforeach()

# Without libFuzzer, a fuzz target is an ordinary test that replays its corpus.
add_library(fuzz_replay OBJECT fuzz/replay.c)
add_programs(fuzz/fuzz_*.c)
foreach(name ${programs})
  if(TILEWRIGHT_FUZZ)
    target_link_options(${name} PRIVATE -fsanitize=fuzzer)
  else()
    target_link_libraries(${name} PRIVATE fuzz_replay)
    string(REPLACE fuzz_ tests/fuzz/corpus/ corpus ${name})
    add_test(NAME ${name} COMMAND ${name} ${corpus} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  endif()
endforeach()

# Too slow for every run: building the target `exhaustive` runs them.
add_programs(exhaustive/*.c)
list(TRANSFORM programs PREPEND "COMMAND;" OUTPUT_VARIABLE commands)
add_custom_target(exhaustive COMMAND ${CMAKE_COMMAND} -E true ${commands}
                  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} USES_TERMINAL)

# What tests/faults preloads into the command. A sanitizer needs malloc for itself.
include(CheckSymbolExists)
check_symbol_exists(__GLIBC__ features.h have_glibc)
if(have_glibc AND NOT TILEWRIGHT_SANITIZE)
  add_library(inject_faults MODULE faults/inject.c)
  target_link_libraries(inject_faults PRIVATE ${CMAKE_DL_LIBS})
  add_library(log_file_calls MODULE faults/log_file_calls.c)
  target_link_libraries(log_file_calls PRIVATE ${CMAKE_DL_LIBS})
endif()
