add_executable(bench_kernels kernels.c product_node.c)
target_link_libraries(bench_kernels PRIVATE leat_static m)
