#include "tests/end_to_end/helpers.hpp"

#include <unistd.h>

#include <filesystem>

namespace cordon::test {
namespace {

std::string proc_file(const std::string& process, const std::string& name) {
    try {
        return read_file("/proc/" + process + "/" + name, 1 << 22);
    } catch (const Error&) {
        return {};  // it has gone
    }
}

std::vector<pid_t> processes_where(const std::function<bool(const std::string&)>& holds) {
    std::vector<pid_t> found;
    for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
        const std::string name = entry.path().filename();
        if (std::isdigit(name.front()) != 0 && holds(name)) found.push_back(std::stoi(name));
    }
    return found;
}

}  // namespace

Arguments operator+(Arguments first, const Arguments& second) {
    first.insert(first.end(), second.begin(), second.end());
    return first;
}

bool eventually(const std::function<bool()>& holds) {
    for (int tries = 0; tries < 6000; ++tries, ::usleep(10000)) {
        if (holds()) return true;
    }
    return false;
}

Finished run_python(const Scene& scene, const Arguments& options, const std::string& code) {
    return scene.cordon(Arguments{"run"} + options + Arguments{"--", "python3", "-B", "-c", code});
}

Finished run_python_unconfined(const Scene& scene, const std::string& code) {
    return run_command(scene.command({"python3", "-B", "-c", code}));
}

std::vector<pid_t> processes_marked(const std::string& marker) {
    return processes_where([&](const std::string& process) { return contains(proc_file(process, "cmdline"), marker); });
}

std::vector<pid_t> children_of(pid_t parent) {
    const std::string line = fmt::format("\nPPid:\t{}\n", parent);
    return processes_where([&](const std::string& process) { return contains(proc_file(process, "status"), line); });
}

LiveRun::LiveRun(const Scene& scene, const Arguments& options, const std::string& script)
    : marker_(scene.top / "marker") {
    const Arguments words =
        Arguments{scene.top / "bin/cordon", "run"} + options + Arguments{"--", "bash", "-c", script, marker_};
    process_.emplace(scene.command(words), Streams{in_.read.get(), out_.write.get(), err_.write.get()});
    out_.write.reset();
    err_.write.reset();
    try {
        read_line(out_.read.get());
    } catch (const Error&) {
        fail("the run did not start: {}", finish().err);
    }
}

// The surveyor may still be on its way out.
static bool has_open(pid_t process, std::string_view name) {
    std::error_code gone;
    return std::ranges::any_of(
        std::filesystem::directory_iterator(fmt::format("/proc/{}/fd", process), gone),
        [&](const auto& entry) { return std::filesystem::read_symlink(entry, gone).filename() == name; });
}

pid_t LiveRun::child(bool in_sandbox) const {
    std::vector<pid_t> found;
    const bool alone = eventually([&] {
        found = children_of(pid());
        std::erase_if(found, [&](pid_t each) {
            const std::string status = proc_file(std::to_string(each), "status");
            // Unlike the workers, the proxy has the audit log open.
            if (!in_sandbox && !has_open(each, "audit.jsonl")) return true;
            return contains(status, "zombie") || contains(status, fmt::format("\t{}\t1\n", each)) != in_sandbox;
        });
        return found.size() <= 1;
    });
    if (!alone || found.empty()) fail("cordon has no such child");
    return found.front();
}

pid_t LiveRun::init() const {
    return child(true);
}

pid_t LiveRun::proxy() const {
    return child(false);
}

Arguments LiveRun::cgroups() const {
    Arguments folders;
    const std::string memberships = proc_file(std::to_string(children_of(init()).at(0)), "cgroup");
    for (const std::string_view line : split(memberships, '\n')) {
        const auto fields = split(line, ':');
        if (contains(line, "/cordon-"))
            folders.push_back(fmt::format("/sys/fs/cgroup/{}{}", fields.at(1), fields.at(2)));
    }
    return folders;
}

Finished LiveRun::finish() {
    in_.write.reset();
    Finished finished{.out = read_all(out_.read.get(), 1 << 24, "output"),
                      .err = read_all(err_.read.get(), 1 << 24, "errors")};
    finished.status = process_->wait();
    return finished;
}

}  // namespace cordon::test
