# What `cmake --install` puts in place: libraries, headers, a CMake package and pkg-config files.
# Both kinds of description find the rest from where they lie, so a prefix may be moved.

if(LEAT_INSTALL)
  include(CMakePackageConfigHelpers)
  include(GNUInstallDirs)

  set(package_folder "${CMAKE_INSTALL_LIBDIR}/cmake/Leat")
  write_basic_package_version_file(LeatConfigVersion.cmake VERSION ${leat_version}
                                   COMPATIBILITY AnyNewerVersion)
  install(FILES "${PROJECT_BINARY_DIR}/LeatConfigVersion.cmake" DESTINATION "${package_folder}")
  install(EXPORT Leat NAMESPACE Leat:: FILE LeatConfig.cmake DESTINATION "${package_folder}")
endif()

# A pkg-config module of the target's name, with - for _.
function(leat_install_module target description libs private_libs)
  string(REPLACE "_" "-" module ${target})
  file(RELATIVE_PATH to_headers "${CMAKE_INSTALL_FULL_LIBDIR}" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
  configure_file("${LEAT_ROOT}/cmake/leat.pc.in" ${module}.pc @ONLY)
  install(FILES "${PROJECT_BINARY_DIR}/${module}.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
endfunction()

# The target becomes Leat::<AS>, and <target>_static becomes Leat::<AS>_static. A header may be a
# folder.
function(leat_publish_library target)
  cmake_parse_arguments(PARSE_ARGV 1 library "" "AS;DESCRIPTION" HEADERS)
  foreach(suffix IN ITEMS "" _static)
    add_library(Leat::${library_AS}${suffix} ALIAS ${target}${suffix})
    set_target_properties(${target}${suffix} PROPERTIES EXPORT_NAME ${library_AS}${suffix})
  endforeach()
  if(NOT LEAT_INSTALL)
    return()
  endif()

  install(TARGETS ${target} ${target}_static EXPORT Leat
          INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
  foreach(header IN LISTS library_HEADERS)
    set(kind FILES)
    if(IS_DIRECTORY "${LEAT_ROOT}/include/leat/${header}")
      set(kind DIRECTORY)
    endif()
    install(${kind} "${LEAT_ROOT}/include/leat/${header}" DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}/leat")
  endforeach()

  # `pkg-config --static` still lets the linker choose the shared library, so the static one has a
  # module of its own.
  get_target_property(needed ${target}_static LINK_LIBRARIES)
  list(JOIN needed " " needed)
  leat_install_module(${target} "${library_DESCRIPTION}" "-l${target}" "${needed}")
  leat_install_module(${target}_static "${library_DESCRIPTION}" "-l:lib${target}.a ${needed}" "")
endfunction()
