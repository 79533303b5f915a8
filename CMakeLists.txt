cmake_minimum_required(VERSION 3.25)
project(cordon VERSION 0.1.0 DESCRIPTION "A sandbox for coding agents in CI" LANGUAGES CXX)

option(CORDON_TESTS "Build the tests" OFF)
option(CORDON_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(CORDON_FUZZ "Build the fuzzers; needs clang" OFF)

include(cmake/toolchain.cmake)
include(cmake/dependencies.cmake)
include(cmake/targets.cmake)

# Links point one way, in this order.
foreach(folder base policy audit proxy workspace supervisor cli bot packaging)
  if(EXISTS ${PROJECT_SOURCE_DIR}/${folder}/CMakeLists.txt)
    add_subdirectory(${folder})
  endif()
endforeach()

if(CORDON_TESTS)
  enable_testing()
  add_subdirectory(tests)
elseif(CORDON_FUZZ)
  add_subdirectory(tests/fuzz)
endif()
