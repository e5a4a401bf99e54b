# Part of the main build, and also a project of its own that uses an installed Tilewright:
#     cmake -S examples -B build-examples -DCMAKE_PREFIX_PATH=PREFIX
cmake_minimum_required(VERSION 3.22)
project(tilewright_examples LANGUAGES C)

set(library tilewright::static)
if(NOT TARGET ${library})
  find_package(tilewright 0.1 REQUIRED)
  set(library tilewright::tilewright)
endif()

file(GLOB sources CONFIGURE_DEPENDS *.c)
foreach(source ${sources})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE ${library})
endforeach()
