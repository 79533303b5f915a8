cordon_tests(sandbox cordon_sandbox)
