cordon_tests(proxy cordon_proxy)
