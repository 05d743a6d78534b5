cmake_minimum_required(VERSION 3.18)

file(STRINGS include/leat/status.h version_line REGEX "define LEAT_VERSION ")
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" leat_version "${version_line}")

# Inside another project Leat changes nothing of that one's, and its entries in the cache start with
# LEAT_. So project() gets no version, which would become that of a parent without one.
project(Leat LANGUAGES C)
string(COMPARE EQUAL "${PROJECT_SOURCE_DIR}" "${CMAKE_SOURCE_DIR}" leat_is_top_level)

option(LEAT_BUILD_ENGINE "Build libleat and the command; without, only libleat_sched" ON)
option(LEAT_BUILD_TESTS "Build the tests, examples and benchmarks, with the engine" OFF)
option(LEAT_BUILD_PYTHON "Build the Python package into <build>/python" OFF)
option(LEAT_INSTALL "Install the libraries, the headers and the command" ${leat_is_top_level})
option(LEAT_WERROR "Treat warnings as errors" OFF)
set(LEAT_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

include(cmake/Settings.cmake)
include(cmake/Install.cmake)

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(LEAT_HWLOC REQUIRED IMPORTED_TARGET hwloc>=2.1)

# A short run is mostly calls between the scheduler's files, so this library is optimised as a whole.
file(GLOB_RECURSE sched_sources CONFIGURE_DEPENDS base/*.c sched/*.c)
leat_add_library(leat_sched SHARED Threads::Threads PkgConfig::LEAT_HWLOC m)
target_sources(leat_sched PRIVATE ${sched_sources})
leat_optimise_as_a_whole(leat_sched)
leat_tune_for_scheduling(leat_sched)
leat_use_static_tls(leat_sched)

# Each layer is compiled once for all the other libraries.
leat_add_layer(base LINK Threads::Threads m)
leat_add_layer(sched LINK Threads::Threads PkgConfig::LEAT_HWLOC)
leat_tune_for_scheduling(leat_layer_sched)

leat_add_static_library(leat_sched LAYERS leat_layer_base leat_layer_sched MODULES LEAT_HWLOC)
leat_publish_library(leat_sched AS sched HEADERS status.h sched.h sched.hpp sched openmp.h
                     DESCRIPTION "Task graphs on a NUMA-aware pool of workers")
if(NOT LEAT_BUILD_ENGINE)
  return()
endif()

include(cmake/Generated.cmake)
include(cmake/Kernels.cmake)
pkg_check_modules(LEAT_CJSON REQUIRED IMPORTED_TARGET libcjson)
pkg_check_modules(LEAT_XXHASH REQUIRED IMPORTED_TARGET libxxhash)
pkg_check_modules(LEAT_LIBZIP REQUIRED IMPORTED_TARGET libzip>=1.6)
pkg_check_modules(LEAT_ZLIB REQUIRED IMPORTED_TARGET zlib)
pkg_check_modules(LEAT_ZSTD REQUIRED IMPORTED_TARGET libzstd>=1.4)
pkg_check_modules(LEAT_PCRE2 REQUIRED IMPORTED_TARGET libpcre2-32>=10.31)
pkg_check_modules(LEAT_UTF8PROC REQUIRED IMPORTED_TARGET libutf8proc>=2.5)
find_library(LEAT_CSV_LIBRARY csv REQUIRED)

leat_add_layer(devices LINK Threads::Threads m ${CMAKE_DL_LIBS})
leat_add_layer(kernels LINK PkgConfig::LEAT_PCRE2 PkgConfig::LEAT_UTF8PROC m ${CMAKE_DL_LIBS})
leat_add_layer(graph LINK PkgConfig::LEAT_CJSON PkgConfig::LEAT_XXHASH)
leat_add_layer(batch LINK PkgConfig::LEAT_CJSON)
leat_add_layer(jobs LINK PkgConfig::LEAT_CJSON PkgConfig::LEAT_XXHASH PkgConfig::LEAT_LIBZIP
                         PkgConfig::LEAT_ZLIB PkgConfig::LEAT_ZSTD ${LEAT_CSV_LIBRARY})
leat_embed_device_kernels(leat_layer_kernels)
leat_add_source_digest(leat_layer_graph)
set(all_layers leat_layer_base leat_layer_sched leat_layer_devices leat_layer_kernels
               leat_layer_graph leat_layer_batch leat_layer_jobs)

leat_add_library(leat SHARED ${all_layers})
target_link_options(leat PRIVATE LINKER:-z,nodelete) # the handler of base/guard.c stays installed
leat_add_static_library(leat LAYERS ${all_layers} LINK "${LEAT_CSV_LIBRARY}" ${CMAKE_DL_LIBS}
                        MODULES LEAT_HWLOC LEAT_CJSON LEAT_XXHASH LEAT_LIBZIP LEAT_ZLIB LEAT_ZSTD
                                LEAT_PCRE2 LEAT_UTF8PROC)
leat_publish_library(leat AS leat HEADERS tensor.h device.h op.h graph.h model.h map.h job.h
                                             arrow.h leat.h
                     DESCRIPTION "Batch inference of ONNX models, with Leat's scheduler inside")

add_subdirectory(cli)

if(LEAT_BUILD_PYTHON)
  add_subdirectory(python)
endif()

if(LEAT_BUILD_TESTS)
  enable_testing()
  enable_language(CXX)
  set(CMAKE_CXX_STANDARD 17)
  set(CMAKE_CXX_EXTENSIONS OFF)
  find_package(OpenMP REQUIRED COMPONENTS C)
  add_subdirectory(tests)
  add_subdirectory(bench)
  add_subdirectory(examples)
endif()
