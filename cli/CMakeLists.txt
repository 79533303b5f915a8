cordon_embed(help/main.txt help/run.txt help/claude.txt)
cordon_library(cli cordon_agents CLI11::CLI11)

add_executable(cordon main.cpp)
target_link_libraries(cordon PRIVATE cordon_cli)
target_link_options(cordon PRIVATE $<$<CONFIG:Release>:LINKER:-z,pack-relative-relocs>)
if(CORDON_STATIC)
  # The linker warns that getaddrinfo may load shared libraries. The proxy sets its resolver up so that it never does.
  get_target_property(options cordon LINK_OPTIONS)
  list(TRANSFORM options REPLACE "^-pie$" "-static-pie")
  set_target_properties(cordon PROPERTIES LINK_OPTIONS "${options}")
elseif(NOT CORDON_SANITIZE)
  # A run loads this program three times, and the shared C++ library would add a quarter to each load.
  target_link_options(cordon PRIVATE -static-libstdc++ -static-libgcc)
endif()
