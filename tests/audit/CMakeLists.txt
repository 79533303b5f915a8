cordon_tests(audit cordon_audit cmark-gfm-extensions cmark-gfm)
add_dependencies(audit_tests cordon)
