cordon_tests(fix cordon_base)
add_dependencies(fix_tests cordon)
