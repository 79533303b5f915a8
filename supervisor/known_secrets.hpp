#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/screen.hpp"
#include "policy/policy.hpp"
#include "supervisor/kernel/channel.hpp"
#include "supervisor/worker.hpp"

namespace cordon::supervisor {

// Every secret that a run keeps in: the managed tokens, and the values of the caller's secret-looking variables.
// They wait in a file in memory, so that the supervisor, whose memory the sandbox's init inherits, has no copy.
class KnownSecrets {
public:
    KnownSecrets(const Screen& managed, const Environment& environment,
                 const std::vector<policy::PassedVariable>& passed);

    // A value that the workspace's HEAD holds is no secret. Finding that out can take seconds, so a worker waits to be
    // asked by whichever process first comes across one. Until this is called, every value counts.
    void start_referee(const std::string& workspace, const std::string& search_path);

    // The variables that the operator passed in, and that hold a secret.
    [[nodiscard]] const std::vector<std::string>& held_by_agent() const { return held_by_agent_; }

    enum class Which : std::uint8_t { all, kept_from_agent };
    // For a process that has kept descriptors() open.
    [[nodiscard]] std::unique_ptr<Screen> screen(Which which = Which::all) const;
    [[nodiscard]] std::vector<int> descriptors() const { return {file_.get(), questions_.first.fd()}; }
    // The same rights, and those descriptors.
    [[nodiscard]] WorkerRights added_to(WorkerRights rights) const;

private:
    enum class Holder : std::uint8_t { proxy, caller, agent };
    struct Entry {
        std::string name;
        Holder holder;
        std::size_t offset;
        std::size_t size;
    };

    void add(std::string_view name, std::string_view value, Holder holder);
    [[nodiscard]] Secret value_of(const Entry& entry) const;
    [[nodiscard]] bool ask_referee(std::size_t entry) const;

    Fd file_ = make_memory_file();
    std::vector<Entry> entries_;
    std::vector<std::string> held_by_agent_;
    std::pair<Channel, Channel> questions_ = Channel::make_pair();
    std::optional<Worker> referee_;
    bool has_referee_ = false;
};

}  // namespace cordon::supervisor
