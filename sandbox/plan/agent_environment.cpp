#include "sandbox/plan/agent_environment.hpp"

#include <array>

#include <filesystem>
#include "base/text.hpp"

namespace cordon::sandbox {
namespace {

constexpr std::array inherited_variables{
    // locale
    "LANG",
    "LANGUAGE",
    "LC_ALL",
    "LC_COLLATE",
    "LC_CTYPE",
    "LC_MESSAGES",
    "LC_NUMERIC",
    "LC_TIME",
    "TZ",
    // terminal
    "TERM",
    "COLORTERM",
    "NO_COLOR",
    // which of the installed versions to use
    "RUSTUP_TOOLCHAIN",
    "PYENV_VERSION",
    "RBENV_VERSION",
    // what git writes in commits and checkouts
    "GIT_AUTHOR_NAME",
    "GIT_AUTHOR_EMAIL",
    "GIT_AUTHOR_DATE",
    "GIT_COMMITTER_DATE",
    "GIT_COMMITTER_NAME",
    "GIT_COMMITTER_EMAIL",
    "GIT_LFS_SKIP_SMUDGE",
};

// Some clients ignore the system's CA bundle, so these variables name it for them.
constexpr std::array ca_variables{"SSL_CERT_FILE",      "GIT_SSL_CAINFO", "NODE_EXTRA_CA_CERTS",
                                  "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "CARGO_HTTP_CAINFO",
                                  "DENO_CERT"};

}  // namespace

std::string search_path_of(const Environment& environment) {
    std::vector<std::string> folders;
    for (const std::string_view folder : split(environment.get("PATH").value_or("/usr/local/bin:/usr/bin:/bin"), ':')) {
        if (folder.starts_with('/')) folders.emplace_back(folder);
        // An empty entry is usually a slip, and like "." it would let any checkout supply any program.
        if (!folder.starts_with('/') && folder.find_first_not_of("./") != std::string_view::npos &&
            !folder.starts_with('~'))
            folders.push_back(std::filesystem::absolute(folder).lexically_normal());
    }
    return join(folders, ":");
}

std::string path_to_trusted_git(const Environment& environment, const std::string& workspace) {
    const std::string path = search_path_of(environment);
    std::vector<std::string> folders;
    for (const std::string_view folder : split(path, ':')) {
        const TracedPath git = trace(fmt::format("{}/git", folder));
        if (!within(git.real, workspace) && !git.has_link_in(workspace)) folders.emplace_back(folder);
    }
    return join(folders, ":");
}

void plan_environment(SandboxPlan& plan, const PlanRequest& request) {
    Variables& variables = plan.environment;
    const auto inherit = [&](const std::string& name) {
        if (const auto value = request.environment.get(name)) variables[name] = *value;
    };
    for (const char* name : inherited_variables) inherit(name);
    for (const char* name : ca_variables) variables[name] = ca_bundle;
    variables["PATH"] = search_path_of(request.environment);
    variables["HOME"] = plan.caller.home;
    variables["USER"] = variables["LOGNAME"] = "agent";
    variables["SHELL"] = "/bin/bash";
    // The home is new in each run, so these would look for their own updates every time, and be refused.
    variables["npm_config_update_notifier"] = "false";
    variables["PIP_DISABLE_PIP_VERSION_CHECK"] = "1";
    // rustup's toolchains are a mount of their own, and NuGet would ask certificate authorities about every package.
    variables["RUSTUP_PERMIT_COPY_RENAME"] = "1";
    variables["NUGET_CERT_REVOCATION_MODE"] = "offline";
    // The home and the workspace are different mounts, between which uv would try hard links and warn.
    variables["UV_LINK_MODE"] = "copy";
    variables["TMPDIR"] = plan.mounts.at("/tmp").kind == Mount::Kind::scratch ? "/tmp" : "/var/tmp";
    // The caller's git settings are in this file, which a git from outside /usr would not read.
    variables["GIT_CONFIG_SYSTEM"] = "/etc/gitconfig";
    variables["CORDON_OUTPUT"] = output_folder;
    if (request.policy.check && request.policy.phase == policy::Phase::agent)
        variables["CORDON_CHECK"] = request.policy.check.text;
    for (const auto& [name, value] : request.variables) variables[name] = value;
    for (const auto& [name, value] : request.policy.env) {
        if (value) {
            variables[name] = *value;
        } else {
            inherit(name);
        }
    }
}

}  // namespace cordon::sandbox
