cordon_embed(report.css report.js)
cordon_library(audit cordon_policy)
