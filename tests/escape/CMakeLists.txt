cordon_tests(escape cordon_base)
add_dependencies(escape_tests cordon)
