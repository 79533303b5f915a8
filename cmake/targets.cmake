# cordon_library(NAME [LINK...]): the sources below this folder, less main.cpp, as the target cordon_NAME.
function(cordon_library name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  add_library(cordon_${name} STATIC ${sources})
  target_include_directories(cordon_${name} PUBLIC ${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR}/generated)
  target_link_libraries(cordon_${name} PUBLIC ${ARGN})
endfunction()

# cordon_embed(FILE...): `#include "FOLDER/FILE.inc"` then gives the file's text as a string literal.
function(cordon_embed)
  foreach(file ${ARGN})
    cmake_path(ABSOLUTE_PATH file NORMALIZE)
    cmake_path(RELATIVE_PATH file BASE_DIRECTORY ${PROJECT_SOURCE_DIR} OUTPUT_VARIABLE relative)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
    file(READ ${file} text)
    file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/${relative}.inc
         CONTENT "R\"cordon_embed(@text@)cordon_embed\"\n" @ONLY)
  endforeach()
endfunction()

# cordon_tests(NAME [LINK...]): the sources below this folder as the test program NAME_tests.
function(cordon_tests name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  add_executable(${name}_tests ${sources})
  target_link_libraries(${name}_tests PRIVATE cordon_test_support ${ARGN})
  gtest_discover_tests(${name}_tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES
                       PROPERTIES LABELS ${name} TIMEOUT 600)
endfunction()
