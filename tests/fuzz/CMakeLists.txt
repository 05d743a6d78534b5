# The fuzzer's entry points are replayed in every build, and linked with libFuzzer by scripts/fuzz.

add_library(fuzz_targets OBJECT targets.c exercise.c models.c patterns.c records.c tables.c
                                ../jobs/recipe.c ../reliability/checkpoint_writer.c)
target_link_libraries(fuzz_targets PUBLIC leat_static PkgConfig::LEAT_XXHASH PkgConfig::LEAT_CJSON)

add_executable(fuzz_replay_test replay_test.c)
target_link_libraries(fuzz_replay_test PRIVATE fuzz_targets test_helpers)
target_compile_definitions(fuzz_replay_test PRIVATE CASES="${CMAKE_CURRENT_SOURCE_DIR}/cases")
add_test(NAME fuzz/replay COMMAND fuzz_replay_test)
set_tests_properties(fuzz/replay PROPERTIES TIMEOUT 150)

add_library(fuzz_main OBJECT main.c mutator.c json_mutator.c) # in every build, for lint
target_link_libraries(fuzz_main PRIVATE PkgConfig::LEAT_CJSON)
option(LEAT_FUZZ "Build the fuzzer, which needs clang and LEAT_SANITIZE=address" OFF)
if(LEAT_FUZZ)
  # Paths through the scheduler and the microkernels would teach it nothing, and slow it down.
  foreach(layer base devices kernels graph jobs)
    get_target_property(layer_sources leat_layer_${layer} SOURCES)
    list(APPEND watched ${layer_sources})
  endforeach()
  list(FILTER watched EXCLUDE REGEX "/kernels/cpu/")
  set_property(SOURCE ${watched} DIRECTORY "${LEAT_ROOT}" APPEND PROPERTY COMPILE_OPTIONS
               -fsanitize=fuzzer-no-link)

  add_executable(fuzzer)
  target_link_libraries(fuzzer PRIVATE fuzz_main fuzz_targets)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer LINKER:--wrap=mmap,--wrap=munmap)
endif()
