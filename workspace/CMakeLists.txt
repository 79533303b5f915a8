cordon_library(workspace cordon_policy OpenSSL::Crypto ZLIB::ZLIB)
