# libseccomp compiles the filters now, since doing it for each run would cost more than a millisecond.
add_executable(compile_filters linux/filters/main.cpp)
target_include_directories(compile_filters PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(compile_filters PRIVATE cordon_base ${LIBSECCOMP})
set_target_properties(compile_filters PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
set(filters ${PROJECT_BINARY_DIR}/generated/sandbox/filters.inc)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/generated/sandbox)
add_custom_command(OUTPUT ${filters} DEPENDS compile_filters
                   COMMAND ${CMAKE_COMMAND} -E env ASAN_OPTIONS=detect_leaks=0
                           ${CMAKE_CROSSCOMPILING_EMULATOR} $<TARGET_FILE:compile_filters> ${filters})
add_custom_target(filters DEPENDS ${filters})

cordon_embed(plan/no_root.sh)
cordon_library(sandbox cordon_proxy cordon_workspace ${LIBCAP})
add_dependencies(cordon_sandbox filters)
