# The command is <build>/leat. It holds the library, so it runs wherever it is copied. It holds
# all of it, and exports the public functions, because plugins call them. The Python package has
# the same command, with another host than main.c.

file(GLOB sources CONFIGURE_DEPENDS *.c)
list(REMOVE_ITEM sources "${CMAKE_CURRENT_SOURCE_DIR}/main.c")
add_library(leat_cli OBJECT ${sources})
set_target_properties(leat_cli PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_link_libraries(leat_cli PRIVATE ${all_layers})

add_executable(leat_command main.c)
target_link_libraries(leat_command PRIVATE leat_cli ${all_layers})
set_target_properties(leat_command PROPERTIES OUTPUT_NAME leat ENABLE_EXPORTS ON
                                              RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
if(LEAT_INSTALL)
  install(TARGETS leat_command)
endif()
