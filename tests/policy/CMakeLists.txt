cordon_tests(policy cordon_policy)
