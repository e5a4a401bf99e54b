# find_package(tilewright) gives tilewright::tilewright, the shared library, and tilewright::static.
include(CMakeFindDependencyMacro)
find_dependency(Threads)
include(${CMAKE_CURRENT_LIST_DIR}/tilewright-targets.cmake)
