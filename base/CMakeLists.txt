cordon_library(base Boost::url OpenSSL::Crypto nlohmann_json::nlohmann_json ${LIBPCRE2})
target_include_directories(cordon_base SYSTEM PRIVATE ${VALIJSON_INCLUDE_DIR})
target_compile_definitions(cordon_base PUBLIC CORDON_VERSION="${PROJECT_VERSION}")
# These two compile beside the rest, and only the programs that use them link them.
set_source_files_properties(fmt_library.cpp json_schema.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
set_source_files_properties(json_schema.cpp PROPERTIES COMPILE_DEFINITIONS VALIJSON_USE_EXCEPTIONS=1)
