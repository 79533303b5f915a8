cordon_embed(help/main.txt help/run.txt help/claude.txt)
cordon_library(cli cordon_supervisor CLI11::CLI11)

add_executable(cordon main.cpp)
target_link_libraries(cordon PRIVATE cordon_cli)
if(NOT CORDON_SANITIZE)
  get_target_property(options cordon LINK_OPTIONS)
  list(REMOVE_ITEM options -pie)
  set_target_properties(cordon PROPERTIES LINK_OPTIONS "${options}")
  target_link_options(cordon PRIVATE -static-pie $<$<CONFIG:Release>:LINKER:-z,pack-relative-relocs>)
  # glibc makes the linker warn that these three may load shared libraries. In cordon they never do.
  find_library(LIBC libc.a REQUIRED)
  execute_process(COMMAND ${CMAKE_OBJCOPY} -R .gnu.warning.getaddrinfo -R .gnu.warning.gethostbyname
                          -R .gnu.warning.dlopen ${LIBC} ${CMAKE_CURRENT_BINARY_DIR}/libc.a COMMAND_ERROR_IS_FATAL ANY)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${LIBC})
  set_property(TARGET cordon APPEND PROPERTY LINK_DEPENDS ${LIBC})
  target_link_options(cordon PRIVATE -L${CMAKE_CURRENT_BINARY_DIR})
endif()
