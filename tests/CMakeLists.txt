# Each tests/unit/test_*.c is one cmocka program, which may use the library's private headers.
file(GLOB support CONFIGURE_DEPENDS support/*.c)
add_library(test_support STATIC ${support})
target_include_directories(test_support PUBLIC . ../src)
target_link_libraries(test_support PUBLIC tilewright_static cmocka)

file(GLOB programs CONFIGURE_DEPENDS unit/test_*.c)
foreach(source ${programs})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE test_support)
  add_test(NAME ${name} COMMAND ${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endforeach()
