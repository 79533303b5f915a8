cordon_embed(help/main.txt help/run.txt help/claude.txt)
cordon_library(cli cordon_supervisor CLI11::CLI11)

add_executable(cordon main.cpp)
target_link_libraries(cordon PRIVATE cordon_cli)
if(NOT CORDON_SANITIZE)
  target_link_options(cordon PRIVATE -static-libstdc++ -static-libgcc $<$<CONFIG:Release>:LINKER:-z,pack-relative-relocs>)
endif()
