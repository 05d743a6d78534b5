# Each example links a shared library, as a user's program would, and is also a test.

function(leat_add_example source)
  cmake_parse_arguments(PARSE_ARGV 1 example "" "PRINTS" "LINK;ARGUMENTS")
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE ${example_LINK})
  if(NOT example_PRINTS)
    return()
  endif()

  # CTest ignores the exit status of a test with a pattern, so the pattern is the whole output.
  add_test(NAME examples/${name} COMMAND ${name} ${example_ARGUMENTS})
  set_tests_properties(examples/${name} PROPERTIES PASS_REGULAR_EXPRESSION "^${example_PRINTS}\n$")
endfunction()

leat_add_example(cholesky/cholesky.c LINK leat_sched m
                 PRINTS "364 tasks factored a matrix of order 768, with 0 wrong elements")
leat_add_example(embed.c LINK leat PRINTS "the first weights gave 0 and 2, and the second 1 and 6")
leat_add_example(fetch_content/primes.cpp LINK leat_sched PRINTS "9592 primes are below 100000")
leat_add_example(hex_dump.c LINK leat_sched) # tested from Python, which can feed it
leat_add_example(inside_openmp.c LINK leat_sched OpenMP::OpenMP_C
                 PRINTS "1000003 of 1000003 numbers are in their places")
leat_trust_openmp(examples/inside_openmp)
leat_add_example(task_graph.c LINK leat_sched
                 PRINTS "the first 1000 squares add up to 333833500")
leat_add_example(run_model.c LINK leat PRINTS "the digit is 7"
                 ARGUMENTS "${CMAKE_CURRENT_SOURCE_DIR}/digits/digits.onnx")

# A plugin links nothing: it calls the copy of Leat that loads it. It is tested from Python.
add_library(scale_plugin MODULE scale_plugin.c)
set_target_properties(scale_plugin PROPERTIES PREFIX "")
