# The extension, and beside it links to the Python files, so that PYTHONPATH=<build>/python imports
# the package without installing it, and <build>/python/bin/leat is its command.

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)

set(package_folder "${CMAKE_CURRENT_BINARY_DIR}/leat")

file(GLOB sources CONFIGURE_DEPENDS native/*.c)
add_library(leat_python MODULE ${sources})
target_link_libraries(leat_python PRIVATE leat_cli ${all_layers} Python::Module ${CMAKE_DL_LIBS})
set_target_properties(leat_python PROPERTIES PREFIX "" OUTPUT_NAME _native SUFFIX .abi3.so
                                             LIBRARY_OUTPUT_DIRECTORY "${package_folder}")

# Its own calls stay inside, apart from any libleat that the process has loaded.
target_link_options(leat_python PRIVATE LINKER:-Bsymbolic LINKER:--exclude-libs,ALL)

# A library beside the extension, which shows users' libraries the functions that these files mark
# with LEAT_API.
function(leat_add_exports target)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${ARGN})
  set(calls "")
  foreach(file IN LISTS ARGN)
    file(READ "${file}" text)
    string(REGEX MATCHALL "\nLEAT_API [^(;]+" declarations "${text}")
    foreach(declaration IN LISTS declarations)
      string(REGEX MATCH "[A-Za-z0-9_]+$" name "${declaration}")
      string(APPEND calls " DO(${name})")
    endforeach()
  endforeach()

  set(folder "${generated}/${target}")
  file(CONFIGURE OUTPUT "${folder}/names.h" @ONLY CONTENT "#define EACH_NAME(DO)@calls@\n")
  add_library(${target} MODULE exports/exports.c)
  target_include_directories(${target} BEFORE PRIVATE "${folder}")
  target_link_libraries(${target} PRIVATE ${CMAKE_DL_LIBS})
  set_target_properties(${target} PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${package_folder}")
  add_dependencies(leat_python ${target})
endfunction()

file(GLOB public_headers CONFIGURE_DEPENDS "${LEAT_ROOT}/include/leat/*.h")
leat_add_exports(leat_exports ${public_headers})
leat_add_exports(leat_tvm_exports "${LEAT_ROOT}/kernels/tvm/services.c")

if(SKBUILD)
  install(TARGETS leat_python leat_exports leat_tvm_exports
          LIBRARY DESTINATION leat COMPONENT python)
  install(PROGRAMS bin/leat DESTINATION "${SKBUILD_SCRIPTS_DIR}" COMPONENT python)
else()
  set(source_folder "${CMAKE_CURRENT_SOURCE_DIR}/leat")
  file(GLOB_RECURSE names RELATIVE "${source_folder}" CONFIGURE_DEPENDS
       leat/*.py leat/*.pyi leat/*.typed)
  foreach(name IN LISTS names)
    get_filename_component(folder "${package_folder}/${name}" DIRECTORY)
    file(MAKE_DIRECTORY "${folder}")
    file(CREATE_LINK "${source_folder}/${name}" "${package_folder}/${name}" SYMBOLIC)
  endforeach()

  # The command as pip would install it.
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS bin/leat)
  file(READ bin/leat script)
  string(REPLACE "#!python" "#!${Python_EXECUTABLE}" script "${script}")
  file(WRITE "${generated}/script/leat" "${script}")
  file(COPY "${generated}/script/leat" DESTINATION bin
       FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
endif()
