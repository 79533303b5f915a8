cordon_tests(policy cordon_model)
