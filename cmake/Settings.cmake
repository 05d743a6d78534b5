# Compiler settings and the helpers that declare layers and libraries.

# Unoptimised kernels are of no use. The build type is a parent's to choose, though, so there Leat's
# own files get the flags of a release, and those that the parent gives come after them.
if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  if(leat_is_top_level)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
  else()
    string(PREPEND CMAKE_C_FLAGS "${CMAKE_C_FLAGS_RELEASE} ")
  endif()
endif()
if(leat_is_top_level)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_UNITY_BUILD OFF) # files share the names of their static functions

get_filename_component(LEAT_ROOT "${CMAKE_CURRENT_LIST_DIR}" DIRECTORY)
include_directories("${LEAT_ROOT}/include")
add_compile_definitions(_GNU_SOURCE)

# Flags from outside may give up NaN, infinities and the order of sums, which results depend on.
if(CMAKE_C_FLAGS OR NOT leat_is_top_level)
  add_compile_options(-fno-fast-math)
  add_link_options(-fno-fast-math)
endif()

# Contraction is off so that a result does not depend on which loop the compiler chose to fuse:
# kernels ask for each fused multiply-add by name.
add_compile_options(-Wall -Wextra -Wshadow -Wvla "$<$<COMPILE_LANGUAGE:C>:-Wstrict-prototypes;-Wmissing-prototypes>"
                    -ffp-contract=off -fno-math-errno -fopenmp-simd "-iquote${LEAT_ROOT}")
add_link_options(LINKER:--build-id) # a checkpoint names the build that wrote it
if(LEAT_WERROR)
  add_compile_options(-Werror)
endif()
if(LEAT_SANITIZE)
  add_compile_options(-fsanitize=${LEAT_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${LEAT_SANITIZE})
  add_compile_definitions(LEAT_SANITIZED)
  # Instrumented loops cannot be vectorised, and clang says so of each `omp simd`.
  add_compile_options($<$<C_COMPILER_ID:Clang>:-Wno-pass-failed>)
endif()

# The object library leat_layer_<folder>, of every C file under that folder.
function(leat_add_layer folder)
  cmake_parse_arguments(PARSE_ARGV 1 layer "" "" LINK)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS "${LEAT_ROOT}/${folder}/*.c")
  add_library(leat_layer_${folder} OBJECT ${sources})
  target_link_libraries(leat_layer_${folder} PUBLIC ${layer_LINK})
endfunction()

function(leat_add_library name kind)
  add_library(${name} ${kind})
  target_link_libraries(${name} PRIVATE ${ARGN})
  target_include_directories(${name} INTERFACE "$<BUILD_INTERFACE:${LEAT_ROOT}/include>")
  string(REGEX MATCH "^[0-9]+" major "${leat_version}")
  set_target_properties(${name} PROPERTIES VERSION ${leat_version} SOVERSION ${major})
endfunction()

# The target <name>_static, which is lib<name>.a. What it needs is kept as plain flags, so that the
# installed package has nothing to search for. MODULES are prefixes of pkg_check_modules, and LINK
# has the names or paths of other libraries.
function(leat_add_static_library name)
  cmake_parse_arguments(PARSE_ARGV 1 library "" "" "LAYERS;MODULES;LINK")
  list(TRANSFORM library_LAYERS REPLACE ".+" "$<TARGET_OBJECTS:\\0>")
  list(TRANSFORM library_LINK REPLACE "^(.+)/lib([^/.]+)\\.[^/]+$" "-L\\1;-l\\2" OUTPUT_VARIABLE flags)
  list(TRANSFORM flags PREPEND -l REGEX "^[^-]")
  foreach(module IN LISTS library_MODULES)
    list(APPEND flags ${${module}_LDFLAGS})
  endforeach()
  list(REMOVE_DUPLICATES flags)

  leat_add_library(${name}_static STATIC ${flags} -pthread -lm)
  target_sources(${name}_static PRIVATE ${library_LAYERS})
  set_target_properties(${name}_static PROPERTIES OUTPUT_NAME ${name})
endfunction()

# In a release build, and where the toolchain can.
function(leat_optimise_as_a_whole target)
  include(CheckIPOSupported)
  check_ipo_supported(RESULT is_supported LANGUAGES C)
  set_target_properties(${target} PROPERTIES INTERPROCEDURAL_OPTIMIZATION_RELEASE ${is_supported})
  target_compile_options(${target} PRIVATE -fno-plt)
endfunction()

# For the scheduler, whose small structs are written a field at a time. Read back as vectors, they
# stall the processor for longer than a short task takes. It also fetches lines that it will write.
function(leat_tune_for_scheduling target)
  target_compile_options(${target} PRIVATE -fno-tree-slp-vectorize -fno-semantic-interposition)
  if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
    target_compile_options(${target} PRIVATE -mprfchw) # older processors pass over it
  endif()
endfunction()

# Thread-local variables without a call. glibc keeps room for a few even in a library that is loaded
# late, which other C libraries may refuse.
function(leat_use_static_tls target)
  include(CheckSymbolExists)
  set(CMAKE_REQUIRED_QUIET ON)
  check_symbol_exists(__GLIBC__ features.h LEAT_HAS_GLIBC)
  target_compile_options(${target} PRIVATE $<$<BOOL:${LEAT_HAS_GLIBC}>:-ftls-model=initial-exec>)
endfunction()

# For a test that uses OpenMP, whose library the sanitizers cannot see into.
function(leat_trust_openmp test)
  file(WRITE "${PROJECT_BINARY_DIR}/openmp.supp" "leak:libomp.so\n")
  set_property(TEST ${test} APPEND PROPERTY ENVIRONMENT
               "TSAN_OPTIONS=ignore_noninstrumented_modules=1"
               "LSAN_OPTIONS=print_suppressions=0:suppressions='${PROJECT_BINARY_DIR}/openmp.supp'")
endfunction()

# Likewise for one that loads a device's driver or compiler, which keep what they allocate.
function(leat_trust_drivers test)
  file(WRITE "${PROJECT_BINARY_DIR}/drivers.supp" "leak:libpocl\nleak:libLLVM\nleak:libclang-cpp\nleak:libnvrtc\n")
  set_property(TEST ${test} APPEND PROPERTY ENVIRONMENT
               "TSAN_OPTIONS=ignore_noninstrumented_modules=1"
               "LSAN_OPTIONS=print_suppressions=0:suppressions='${PROJECT_BINARY_DIR}/drivers.supp'")
endfunction()
