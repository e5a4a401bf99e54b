find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)

file(GLOB binding CONFIGURE_DEPENDS binding/*.c)
Python_add_library(tilewright_python MODULE ${binding})
target_link_libraries(tilewright_python PRIVATE tilewright_static)
# CPython's type slots hold functions as data pointers.
target_compile_options(tilewright_python PRIVATE -Wno-pedantic)
if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  # Keep our copies of the libraries apart from any others in the process.
  target_link_options(tilewright_python PRIVATE LINKER:--exclude-libs,ALL)
  # See binding/static_jansson.c.
  target_link_options(tilewright_python PRIVATE LINKER:--wrap=stdin)
endif()

# The stable ABI has the buffer protocol from 3.11 on, so one build serves every later Python.
# A build by 3.11 also serves 3.10, which has the same functions outside its stable ABI. Later
# headers do not serve earlier Pythons: they assume that None is immortal, and drop
# PY_SSIZE_T_CLEAN.
if(Python_VERSION VERSION_GREATER_EQUAL 3.11 AND NOT Python_SOABI MATCHES "^cpython-[0-9]+t")
  target_compile_definitions(tilewright_python PRIVATE Py_LIMITED_API=0x030B0000)
  set(abi abi3)
else()
  set(abi ${Python_SOABI})
endif()
set_target_properties(tilewright_python PROPERTIES OUTPUT_NAME _core SUFFIX .${abi}.so)

if(SKBUILD)
  install(TARGETS tilewright_python DESTINATION tilewright)
  install(TARGETS tilewright_cli DESTINATION ${SKBUILD_SCRIPTS_DIR})
  install(FILES tilewright.pth DESTINATION .)
  return()
endif()

# Without pip, the build folder gets a package to put on PYTHONPATH. Its sources are links.
set(package ${CMAKE_CURRENT_BINARY_DIR}/tilewright)
set_target_properties(tilewright_python PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})
file(GLOB_RECURSE modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}
  *.py *.pyi *.pth py.typed)
file(GLOB_RECURSE earlier_links ${CMAKE_CURRENT_BINARY_DIR}/*.py ${CMAKE_CURRENT_BINARY_DIR}/*.pyi)
if(earlier_links) # Some may lead to modules that are gone.
  file(REMOVE ${earlier_links})
endif()
foreach(module ${modules})
  cmake_path(GET module PARENT_PATH folder)
  file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${folder})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${module} ${CMAKE_CURRENT_BINARY_DIR}/${module}
    SYMBOLIC)
endforeach()
