cordon_tests(clients cordon_base)
add_dependencies(clients_tests cordon)
