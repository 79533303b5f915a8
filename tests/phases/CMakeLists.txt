cordon_tests(phases cordon_base)
add_dependencies(phases_tests cordon)
