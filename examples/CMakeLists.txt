# Each example links a shared library, as a user's program would, and is also a test.

function(leat_add_example name)
  cmake_parse_arguments(PARSE_ARGV 1 example "" "LINK;PRINTS" ARGUMENTS)
  add_executable(${name} ${name}.c)
  target_link_libraries(${name} PRIVATE ${example_LINK})
  add_test(NAME examples/${name} COMMAND ${name} ${example_ARGUMENTS})

  # CTest ignores the exit status of a test with a pattern, so the pattern is the whole output.
  set_tests_properties(examples/${name} PROPERTIES PASS_REGULAR_EXPRESSION "^${example_PRINTS}\n$")
endfunction()

leat_add_example(task_graph LINK leat_sched PRINTS "the first 1000 squares add up to 333833500")
leat_add_example(run_model LINK leat PRINTS "the digit is 7"
                 ARGUMENTS "${CMAKE_CURRENT_SOURCE_DIR}/digits/digits.onnx")
