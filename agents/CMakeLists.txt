cordon_embed(inside/git_tools.json)
cordon_library(agents cordon_supervisor)
