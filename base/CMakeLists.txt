cordon_library(base OpenSSL::Crypto)
target_compile_definitions(cordon_base PUBLIC CORDON_VERSION="${PROJECT_VERSION}")
set_source_files_properties(fmt_library.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
