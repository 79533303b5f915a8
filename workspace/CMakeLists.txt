cordon_embed(layers/made_anew.txt)
cordon_library(workspace cordon_audit ZLIB::ZLIB Threads::Threads)
