find_package(CURL 7.83 REQUIRED)
# Static, because a fresh CI runner has libcurl but not these.
find_library(CMARK_GFM libcmark-gfm.a REQUIRED)
find_library(CMARK_GFM_EXTENSIONS libcmark-gfm-extensions.a REQUIRED)

# The bot spends its time waiting for GitHub and the model, so the quicker compile is worth more.
string(REPLACE "-O2" "-O1" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")

file(GLOB embedded CONFIGURE_DEPENDS prompts/* schemas/* templates/* github/*.graphql analyze/*.sh)
cordon_embed(${embedded})

cordon_library(bot cordon_workspace cordon_policy CURL::libcurl ${CMARK_GFM_EXTENSIONS} ${CMARK_GFM})
set_source_files_properties(main.cpp PROPERTIES COMPILE_DEFINITIONS
  CORDON_ACTIONS="${CORDON_REPOSITORY}@v${PROJECT_VERSION_MAJOR}")
# Otherwise libcurl would mix the parts of OpenSSL that are linked in with its own copy.
if(CORDON_STATIC)
  target_link_options(cordon_bot INTERFACE LINKER:--exclude-libs=libcrypto.a LINKER:--exclude-libs=libz.a)
endif()

add_executable(cordon-bot main.cpp)
target_link_libraries(cordon-bot PRIVATE cordon_bot CLI11::CLI11)
target_compile_options(cordon-bot PRIVATE -O0 -U_FORTIFY_SOURCE)
