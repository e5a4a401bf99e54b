# Modules that bench/run.py loads. They are built only when asked for.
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

add_custom_target(bench ${PROJECT_SOURCE_DIR}/scripts/bench --build ${PROJECT_BINARY_DIR}
                  DEPENDS bench_modules USES_TERMINAL)
