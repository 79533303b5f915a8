#include "supervisor/workers/secret_files.hpp"

#include <fcntl.h>
#include "proxy/credentials/settings.hpp"

namespace cordon::supervisor {

SecretFiles SecretFiles::of(const policy::Policy& policy) {
    SecretFiles files{.workspace = policy.workspace};
    for (std::size_t place = 0; place < policy.network.size(); ++place) {
        const auto& secret = policy.network[place].secret;
        if (secret && !secret->file.empty()) files.paths[place] = secret->file;
    }
    return files;
}

SecretFileOpener::SecretFileOpener(const SecretFiles& files) {
    if (files.paths.empty()) return;
    std::pair<Fd, Fd> ends = make_packet_sockets();
    const int socket = ends.second.get();
    worker_.emplace(WorkerRights{.descriptors = {socket}}, [&] {
        while (const auto place = receive_message<std::size_t>(socket)) {
            Fd file = proxy::open_secret_file(files.paths.at(*place), files.workspace, O_RDONLY | O_NONBLOCK);
            // A pipe can be read only once.
            if (file && !is_plain_file(file.get())) file.reset();
            send_message(socket, proxy::OpenedSecret{std::move(file)});
        }
        return Done{};
    });
    socket_ = std::move(ends.first);
}

}  // namespace cordon::supervisor
