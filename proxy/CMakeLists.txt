cordon_library(proxy cordon_model Boost::url OpenSSL::SSL ZLIB::ZLIB Threads::Threads)
cordon_embed(routes/mcp_tool.json)
# In a unity build, g++ takes a coroutine's frame for a class that a header declared.
# It also misreads how Asio frees one. The last option is for clang-tidy, which does not know the first.
target_compile_options(cordon_proxy PRIVATE -Wno-subobject-linkage -Wno-mismatched-new-delete -Wno-unknown-warning-option)
