cordon_library(policy cordon_base)
cordon_embed(rules/hidden_paths.txt rules/protected_paths.txt)
