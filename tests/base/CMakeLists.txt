cordon_tests(base cordon_base)
