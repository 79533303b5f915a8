cordon_library(workspace cordon_audit ZLIB::ZLIB Threads::Threads)
