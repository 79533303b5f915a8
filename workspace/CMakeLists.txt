cordon_library(workspace cordon_audit OpenSSL::Crypto ZLIB::ZLIB Threads::Threads)
