cordon_library(audit cordon_policy Boost::json)
