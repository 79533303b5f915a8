cordon_tests(compat cordon_workspace)
add_dependencies(compat_tests cordon)
