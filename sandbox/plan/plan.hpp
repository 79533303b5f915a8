#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/environment.hpp"
#include "policy/policy.hpp"
#include "sandbox/linux/identity.hpp"
#include "sandbox/linux/mounts.hpp"
#include "sandbox/plan/paths.hpp"
#include "workspace/layers/layer.hpp"
#include "workspace/scan/survey.hpp"

namespace cordon::sandbox {

inline constexpr const char* output_folder = "/run/cordon/output";
// These two exist only for a command that has a starter.
inline constexpr const char* own_program = "/run/cordon/cordon";
inline constexpr const char* notes_folder = "/run/cordon/notes";
inline constexpr const char* ca_bundle = "/etc/ssl/certs/ca-certificates.crt";
inline constexpr const char* java_keystore = "/etc/ssl/certs/java/cacerts";

// What appears at one path of the sandbox. Host files always keep their own path.
struct Mount {
    enum class Kind {
        system,     // the host's folder or file, bound
        file,       // one of the caller's files, bound
        toolchain,  // a host folder through an overlay, where sockets are dead and masks can hide things
        tool,       // the same for a folder that the PATH leads to, whose scripts and settings are searched
        checkout,   // the same, and searched for credentials to hide
        scratch,    // an empty folder
        blank,      // a stand-in for a file or folder that may hold credentials
        keystore,   // the run's Java keystore, in place of a JDK's own
        loader,     // a dynamic loader that cannot be started by itself
        program,    // one allowed file, made executable in a folder that is not
    };
    Kind kind = Kind::system;
    MountRights rights;  // writes never reach the host
    std::vector<workspace::Mask> masks;
    std::vector<std::string> new_folders;       // relative; mount points that the host lacks
    std::string text;                           // what a blank file shows
    std::vector<workspace::LowerLayer> layers;  // over the host's files and their masks; the topmost first
    std::string source;                         // for `system`, the host's path if it is another
    bool top_layer_is_agents = false;           // it counts as written by this sandbox, and so goes into its patch

    [[nodiscard]] bool is_overlay() const {
        return kind == Kind::toolchain || kind == Kind::tool || kind == Kind::checkout;
    }
    // An empty folder needs an overlay only to start with some files.
    [[nodiscard]] bool has_lower_layers() const { return is_overlay() || !layers.empty() || !masks.empty(); }
};

struct NamedProgram {
    std::string path;
    std::string name;  // as the policy spells it; this decides what a multi-call binary may act as
};

struct ProgramRules {
    std::vector<NamedProgram> files;
    std::vector<std::string> folders;  // with all below them
    bool own_code = false;             // "@workspace": the agent may run what it writes

    [[nodiscard]] std::vector<std::string> paths() const;
};

// The whole sandbox as plain data.
struct SandboxPlan {
    std::map<std::string, Mount> mounts;  // in this order, a folder comes before what is mounted in it
    std::vector<Link> links;
    std::map<std::string, std::string> files;           // made for the run
    std::vector<std::string> settings;                  // the caller's files, to be shown without their credentials
    std::map<std::string, std::string> settings_first;  // lines to put before some of those, which need not exist
    std::vector<std::string> path_folders;              // those outside /usr, whose scripts are searched
    bool has_system_view = false;  // with packages' files in /etc, and the processors and limits in /sys
    bool traces_files = false;
    ProgramRules programs;
    std::string workspace;
    policy::Limits limits;

    Caller caller;
    Ids agent;
    // In a user namespace the agent has the caller's uid outside, and in a container that can be root's.
    bool agent_owns_kernels_files = false;
    std::string executable;
    std::vector<std::string> command;
    Variables environment;
    std::string folder;

    // The path of the innermost mount in which `path` lies, or empty.
    [[nodiscard]] std::string enclosing_mount(const std::string& path) const;
    // Whether the host's `path` lies in something that is mounted from the host.
    [[nodiscard]] bool shows(const std::string& path) const;
    [[nodiscard]] bool has_writable_overlay() const;
    [[nodiscard]] bool makes_patch() const { return mounts.at(workspace).rights.write; }
};

struct PlanRequest {
    const policy::Policy& policy;
    const Caller& caller;
    const Environment& environment;
    std::vector<std::string> command;  // may be empty, to preview the sandbox without a command
    Variables variables;               // extra variables from the proxy and from the agent's launcher
    std::map<std::string, std::string> files;
    std::vector<Link> links;
    // If set, cordon's own program starts first, with these words, then the command's path, and then the command.
    std::vector<std::string> starter;
};

// A command that is missing (127) or cannot run (126).
struct CommandError : std::runtime_error {
    CommandError(int exit_status, const std::string& what) : std::runtime_error(what), status(exit_status) {}
    int status;
};

// Looks at the host's files but needs no privilege. The checkouts' masks are added later, by survey_and_finish.
SandboxPlan plan_sandbox(const PlanRequest& request);
// Throws if the host's `path` may never be mounted in a sandbox.
void refuse_reserved(const std::string& path, const std::string& home);
// Puts the layers, of which the first is the topmost, over those that the plan has.
void add_layers(SandboxPlan& plan, const std::vector<workspace::LowerLayer>& layers);

// Hides those of the host's paths that exist and that the plan would show.
void hide_from_agent(SandboxPlan& plan, const std::vector<std::string>& paths);

}  // namespace cordon::sandbox
