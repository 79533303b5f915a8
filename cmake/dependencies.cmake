# Libraries are linked statically: loading them would add a third to the time that a run takes to start.
set(Boost_USE_STATIC_LIBS ON)
set(OPENSSL_USE_STATIC_LIBS ON)
set(ZLIB_USE_STATIC_LIBS ON)

find_package(Boost 1.81 CONFIG REQUIRED COMPONENTS json url)
find_package(OpenSSL 3.0 REQUIRED)
find_package(ZLIB REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
find_package(CLI11 2.1 REQUIRED)
find_package(Threads REQUIRED)
find_path(FMT_INCLUDE_DIR fmt/core.h REQUIRED)
find_library(LIBCAP libcap.a REQUIRED)
find_library(LIBSECCOMP seccomp REQUIRED)
