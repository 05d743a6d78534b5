# The extension, and beside it links to the Python files, so that PYTHONPATH=<build>/python imports
# the package without installing it.

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)

set(package_folder "${CMAKE_CURRENT_BINARY_DIR}/leat")

file(GLOB sources CONFIGURE_DEPENDS native/*.c)
add_library(leat_python MODULE ${sources})
target_link_libraries(leat_python PRIVATE ${all_layers} Python::Module ${CMAKE_DL_LIBS})
set_target_properties(leat_python PROPERTIES PREFIX "" OUTPUT_NAME _native SUFFIX .abi3.so
                                             LIBRARY_OUTPUT_DIRECTORY "${package_folder}")

# It exports Leat's public functions, for plugins. Its own calls stay inside, apart from any libleat
# that the process has loaded.
target_link_options(leat_python PRIVATE LINKER:-Bsymbolic LINKER:--exclude-libs,ALL)

if(SKBUILD)
  install(TARGETS leat_python LIBRARY DESTINATION leat COMPONENT python)
  install(PROGRAMS $<TARGET_FILE:leat_command> DESTINATION leat/bin COMPONENT python)
  install(PROGRAMS wheel/leat DESTINATION "${SKBUILD_SCRIPTS_DIR}" COMPONENT python)
else()
  set(source_folder "${CMAKE_CURRENT_SOURCE_DIR}/leat")
  file(MAKE_DIRECTORY "${package_folder}/text")
  file(GLOB_RECURSE names RELATIVE "${source_folder}" CONFIGURE_DEPENDS
       leat/*.py leat/*.pyi leat/*.typed)
  foreach(name IN LISTS names)
    file(CREATE_LINK "${source_folder}/${name}" "${package_folder}/${name}" SYMBOLIC)
  endforeach()
endif()
