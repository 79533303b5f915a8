cordon_library(model cordon_audit Boost::json ZLIB::ZLIB)
