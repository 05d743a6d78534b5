# A project of its own, which takes the scheduler alone from Leat's sources.
#
#     cmake -S examples/fetch_content -B out -DLEAT_REPOSITORY=URL -DLEAT_REVISION=COMMIT

cmake_minimum_required(VERSION 3.18)
project(Primes CXX)

set(LEAT_REPOSITORY "${CMAKE_CURRENT_SOURCE_DIR}/../.." CACHE STRING "Where git finds Leat")
set(LEAT_REVISION HEAD CACHE STRING "A commit or a tag of it")

include(FetchContent)
FetchContent_Declare(leat GIT_REPOSITORY "${LEAT_REPOSITORY}" GIT_TAG "${LEAT_REVISION}")
set(LEAT_BUILD_ENGINE OFF) # so that only hwloc is needed
FetchContent_MakeAvailable(leat)

add_executable(primes primes.cpp)
target_compile_features(primes PRIVATE cxx_std_17)
target_link_libraries(primes PRIVATE Leat::sched_static)
