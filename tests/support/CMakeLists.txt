cordon_library(test_support cordon_base GTest::gmock nlohmann_json::nlohmann_json)
target_sources(cordon_test_support PRIVATE main.cpp)
target_compile_definitions(cordon_test_support PRIVATE
  CORDON_SOURCE_DIR="${PROJECT_SOURCE_DIR}" CORDON_BINARY_DIR="${PROJECT_BINARY_DIR}")
