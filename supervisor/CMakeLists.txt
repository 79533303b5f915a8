cordon_library(supervisor cordon_sandbox Threads::Threads)
