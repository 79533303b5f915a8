cordon_library(proxy cordon_audit Boost::json Boost::url OpenSSL::SSL ZLIB::ZLIB Threads::Threads)
# net/authority.cpp says why.
target_compile_definitions(cordon_proxy PRIVATE OPENSSL_SUPPRESS_DEPRECATED)
cordon_embed(github/get_tool.json)
# In a unity build, g++ takes a coroutine's frame for a class that a header declared.
# It also misreads how Asio frees one. The last option is for clang-tidy, which does not know the first.
target_compile_options(cordon_proxy PRIVATE -Wno-subobject-linkage -Wno-mismatched-new-delete -Wno-unknown-warning-option)
