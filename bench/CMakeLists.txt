add_executable(bench_kernels kernels.c product_node.c)
target_link_libraries(bench_kernels PRIVATE leat_static m)

add_executable(bench_resident resident.c)
target_link_libraries(bench_resident PRIVATE leat_static)

set(LEAT_RIVALS "" CACHE PATH "A prefix that has Taskflow and oneTBB, for bench_sched")

file(GLOB sched_sources CONFIGURE_DEPENDS sched/*.c)
add_library(bench_sched_c OBJECT ${sched_sources})
target_link_libraries(bench_sched_c PUBLIC leat_sched OpenMP::OpenMP_C m)

if(LEAT_RIVALS)
  enable_language(CXX)
  add_executable(bench_sched sched/with_taskflow.cpp sched/with_tbb.cpp)
  target_compile_features(bench_sched PRIVATE cxx_std_20)
  target_include_directories(bench_sched SYSTEM PRIVATE "${LEAT_RIVALS}/include")
  # Its C++ and OpenMP libraries come too: oneTBB may need them newer than the compiler's.
  target_link_options(bench_sched PRIVATE "-L${LEAT_RIVALS}/lib" "LINKER:-rpath,${LEAT_RIVALS}/lib")
  target_link_libraries(bench_sched PRIVATE bench_sched_c tbb)
endif()
