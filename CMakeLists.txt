cmake_minimum_required(VERSION 3.25)
project(cordon VERSION 0.2.0 DESCRIPTION "A sandbox for coding agents in CI" LANGUAGES CXX)

option(CORDON_STATIC "Link cordon statically, so that it runs on any distribution" OFF)
option(CORDON_TESTS "Build the tests" OFF)
option(CORDON_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(CORDON_FUZZ "Build the fuzzers; needs clang" OFF)
set(CORDON_REPOSITORY OWNER/cordon CACHE STRING "The GitHub repository that `cordon-bot init` takes its actions from")

include(cmake/toolchain.cmake)
include(cmake/dependencies.cmake)
include(cmake/targets.cmake)

# Links and includes point one way, in this order. scripts/check_source.py enforces it.
foreach(folder base policy audit model proxy workspace sandbox supervisor agents cli bot packaging)
  add_subdirectory(${folder})
endforeach()

if(CORDON_TESTS)
  enable_testing()
  add_subdirectory(tests)
elseif(CORDON_FUZZ)
  add_subdirectory(tests/fuzz)
endif()
