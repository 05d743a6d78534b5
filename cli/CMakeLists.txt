# The command is <build>/leat. It holds the library, so it runs wherever it is copied.

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(leat_command ${sources})
target_link_libraries(leat_command PRIVATE leat_static)
set_target_properties(leat_command PROPERTIES OUTPUT_NAME leat
                                              RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
install(TARGETS leat_command)
