find_package(GTest REQUIRED)
include(GoogleTest)

# Optimising the tests would cost minutes of compile time and save none.
set(CMAKE_CXX_FLAGS_RELEASE "")
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)

file(GLOB folders CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(folder ${folders})
  cmake_path(GET folder PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
