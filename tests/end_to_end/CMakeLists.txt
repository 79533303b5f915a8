cordon_tests(end_to_end)
add_dependencies(end_to_end_tests cordon)
