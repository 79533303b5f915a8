#pragma once

#include <fcntl.h>
#include <sys/stat.h>

#include "base/error.hpp"
#include "base/fd.hpp"
#include "tests/support/folder.hpp"
#include "tests/support/machine.hpp"
#include "tests/support/server.hpp"

namespace cordon::test {

using Json = nlohmann::json;

// upstream.py, which describes its script.
class Upstream {
public:
    Upstream()
        : server_({"python3", source_path("tests/proxy/upstream.py"), folder_.path(), "*.example.org", "github.com",
                   "*.github.com", "api.anthropic.com", "gateway.ai.cloudflare.com", "registry.npmjs.org",
                   "*.crates.io"}) {
        folder_.write("script", "{}");
    }

    void on(const std::string& target, const Json& reply) {
        script_[target] = reply;
        folder_.write("script", script_.dump());
    }
    void on(const std::string& target, const char* reply) { on(target, Json::parse(reply)); }

    // The step of a script that waits for open_gate().
    Json gate() {
        ::mkfifo((folder_ / "gate").c_str(), 0600);
        return {{"gate", "gate"}};
    }
    void open_gate() const { open_file(folder_ / "gate", O_WRONLY); }

    [[nodiscard]] std::uint16_t port() const { return server_.port(); }
    [[nodiscard]] std::string url() const { return server_.url(); }
    [[nodiscard]] std::string ca_file() const { return folder_ / "ca.pem"; }

    // Without the CONNECTs, unless those are asked for.
    [[nodiscard]] std::vector<Json> requests(bool tunnels = false) const {
        std::vector<Json> all = read_json_lines(folder_ / "log");
        std::erase_if(all, [&](const Json& request) { return (request["method"] == "CONNECT") != tunnels; });
        return all;
    }
    [[nodiscard]] Json last() const {
        const std::vector<Json> all = requests();
        if (all.empty()) fail("no request reached the upstream");
        return all.back();
    }
    // Of the last request; empty if it had none.
    [[nodiscard]] std::string header(const std::string& name) const { return last()["headers"].value(name, ""); }

private:
    TempFolder folder_;
    Server server_;
    Json script_;
};

}  // namespace cordon::test
