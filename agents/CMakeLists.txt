cordon_embed(codex/config.toml gemini_cli/settings.json inside/git_tools.json)
cordon_library(agents cordon_supervisor)
