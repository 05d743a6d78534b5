# The fault sweeps and the soak test, which share their models.

add_library(specimens STATIC specimens.c onnx_writer.c checkpoint_writer.c table_double.c)
target_link_libraries(specimens PUBLIC test_helpers PkgConfig::LEAT_CJSON)

add_library(sweeps OBJECT sweep.c fault_kinds.c)
target_link_libraries(sweeps PUBLIC specimens PkgConfig::LEAT_CJSON)
foreach(function leat_region_alloc leat_region_copy leat_region_string mmap
                 pthread_create open mkdir pwrite ftruncate fsync fdatasync rename)
  target_link_options(sweeps INTERFACE LINKER:--wrap=${function})
endforeach()

# ASan's usual quarantine would have every attempt touch new pages.
# Clang 14 now and then misreads the thread-local storage of a library that is loaded late.
set(environment ${double_environment} TSAN_OPTIONS=intercept_tls_get_addr=0)
set(asan_options ASAN_OPTIONS=quarantine_size_mb=16:intercept_tls_get_addr=0)

# `ctest -C Full` has each full sweep too, in equal parts: one for each CPU.
include(ProcessorCount)
ProcessorCount(part_count)

# A full sweep would spend a fifth of its time on the deeper frames of allocations' stacks, and a
# job would wait for the disk each time that it replaces a file.
set(full_environment ${environment} ${asan_options}:malloc_context_size=6 TMPDIR=/dev/shm
                     LEAT_TEST_FULL=1 LEAT_TEST_PART_COUNT=${part_count})

foreach(name sched_faults model_faults job_faults checkpoint_faults)
  set(target reliability_${name}_test)
  add_executable(${target} ${name}_test.c)
  target_link_libraries(${target} PRIVATE sweeps)
  add_test(NAME reliability/${name} COMMAND ${target})
  set_tests_properties(reliability/${name} PROPERTIES TIMEOUT 150
                       ENVIRONMENT "${environment};${asan_options}")

  foreach(part RANGE 1 ${part_count})
    add_test(NAME every_fault/${name}/${part} COMMAND ${target} CONFIGURATIONS Full)
    set_tests_properties(every_fault/${name}/${part} PROPERTIES TIMEOUT 3600
                         ENVIRONMENT "${full_environment};LEAT_TEST_PART=${part}")
  endforeach()
endforeach()
add_dependencies(reliability_model_faults_test cuda_double nvrtc_double)

add_executable(soak soak.c soak_actions.c)
target_link_libraries(soak PRIVATE specimens)
if(LEAT_SANITIZE)
  add_test(NAME reliability/soak COMMAND soak --steps 40 --no-forks)
else()
  add_test(NAME reliability/soak COMMAND soak --steps 200)
endif()
set_tests_properties(reliability/soak PROPERTIES TIMEOUT 300)
