# The fault sweeps and the soak test, which share their models.

add_library(specimens STATIC specimens.c onnx_writer.c checkpoint_writer.c table_double.c)
target_link_libraries(specimens PUBLIC test_helpers PkgConfig::LEAT_CJSON)

add_library(sweeps OBJECT sweep.c fault_kinds.c)
target_link_libraries(sweeps PUBLIC specimens PkgConfig::LEAT_CJSON)
foreach(function leat_region_alloc leat_region_copy leat_region_string mmap
                 pthread_create open mkdir pwrite ftruncate fsync fdatasync rename)
  target_link_options(sweeps INTERFACE LINKER:--wrap=${function})
endforeach()

# The time limit is for a full sweep. ASan's usual quarantine would have every attempt touch new pages.
# Clang 14 now and then misreads the thread-local storage of a library that is loaded late.
set(environment ${double_environment} ASAN_OPTIONS=quarantine_size_mb=16:intercept_tls_get_addr=0
                TSAN_OPTIONS=intercept_tls_get_addr=0)
function(add_sweep name)
  add_test(NAME reliability/${name} COMMAND ${ARGN})
  set_tests_properties(reliability/${name} PROPERTIES TIMEOUT 3600 ENVIRONMENT "${environment}")
endfunction()

foreach(name model_faults job_faults checkpoint_faults sched_faults)
  add_executable(reliability_${name}_test ${name}_test.c)
  target_link_libraries(reliability_${name}_test PRIVATE sweeps)
endforeach()
add_dependencies(reliability_model_faults_test cuda_double nvrtc_double)

add_sweep(job_faults reliability_job_faults_test)
add_sweep(checkpoint_faults reliability_checkpoint_faults_test)
add_sweep(sched_faults reliability_sched_faults_test)
set(part_count 10)
math(EXPR last_part "${part_count} - 1")
foreach(part RANGE ${last_part})
  add_sweep(model_faults/${part} reliability_model_faults_test ${part} ${part_count})
endforeach()

add_executable(soak soak.c soak_actions.c)
target_link_libraries(soak PRIVATE specimens)
if(LEAT_SANITIZE)
  add_test(NAME reliability/soak COMMAND soak --steps 40 --no-forks)
else()
  add_test(NAME reliability/soak COMMAND soak --steps 200)
endif()
set_tests_properties(reliability/soak PROPERTIES TIMEOUT 300)
