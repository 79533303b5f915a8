cordon_library(policy cordon_base nlohmann_json::nlohmann_json Boost::url Boost::json)
cordon_embed(hidden_paths.txt protected_paths.txt)
