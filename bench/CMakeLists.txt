# What the benchmarks load or run. They are built only when asked for.
add_library(bench_native MODULE EXCLUDE_FROM_ALL native.c)
target_include_directories(bench_native PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(bench_native PRIVATE tilewright_static)
add_custom_target(bench_modules DEPENDS bench_native)

find_library(DNNL_LIBRARY dnnl)
if(DNNL_LIBRARY)
  add_library(bench_onednn MODULE EXCLUDE_FROM_ALL onednn.c)
  target_include_directories(bench_onednn PRIVATE ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(bench_onednn PRIVATE ${DNNL_LIBRARY})
  add_dependencies(bench_modules bench_onednn)
endif()

find_library(FUSE_LIBRARY fuse3)
if(FUSE_LIBRARY)
  add_executable(slow_disk EXCLUDE_FROM_ALL slow_disk.c)
  target_link_libraries(slow_disk PRIVATE ${FUSE_LIBRARY})
  add_dependencies(bench_modules slow_disk)
endif()

add_custom_target(bench ${PROJECT_SOURCE_DIR}/scripts/bench --build ${PROJECT_BINARY_DIR}
                  DEPENDS bench_modules USES_TERMINAL)
