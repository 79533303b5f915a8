#include "supervisor/workers/secret_files.hpp"

#include <fcntl.h>
#include <algorithm>
#include "proxy/credentials/settings.hpp"

namespace cordon::supervisor {

SecretFiles SecretFiles::of(const policy::Policy& policy, const proxy::Settings& settings) {
    SecretFiles files{.workspace = policy.workspace};
    for (const policy::NetworkRule& rule : policy.network) {
        if (rule.secret && !rule.secret->file.empty()) files.paths.push_back(rule.secret->file);
    }
    for (const proxy::ModelAccess& access : settings.models) {
        if (access.minting && !access.minting->identity.file.empty())
            files.paths.push_back(access.minting->identity.file);
    }
    return files;
}

SecretFileOpener::SecretFileOpener(const SecretFiles& files) {
    if (files.paths.empty()) return;
    std::pair<Fd, Fd> ends = make_packet_sockets();
    const int socket = ends.second.get();
    worker_.emplace(WorkerRights{.descriptors = {socket}}, [&] {
        while (const auto path = receive_message<std::string>(socket)) {
            if (std::ranges::count(files.paths, *path) == 0) break;
            Fd file = proxy::open_secret_file(*path, files.workspace, O_RDONLY | O_NONBLOCK);
            // A pipe can be read only once.
            if (file && !is_plain_file(file.get())) file.reset();
            send_message(socket, proxy::OpenedSecret{std::move(file)});
        }
        return Done{};
    });
    socket_ = std::move(ends.first);
}

}  // namespace cordon::supervisor
