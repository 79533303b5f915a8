#include "proxy/credentials/live_secrets.hpp"

#include "base/channel.hpp"
#include "base/secret_text.hpp"
#include "proxy/credentials/settings.hpp"

namespace cordon::proxy {

std::optional<Secret> LiveSecrets::read(const std::string& path) const {
    if (opener_ < 0 || !send_message(opener_, path)) return std::nullopt;
    const auto opened = receive_message<OpenedSecret>(opener_);
    if (!opened || !opened->file) return std::nullopt;
    return read_secret(opened->file.get(), longest_secret);
}

void LiveSecrets::manage(const std::string& name, std::string_view token) {
    bool is_known = false;
    tokens_.for_each([&](const std::string& /*name*/, std::string_view known) { is_known |= known == token; });
    if (is_known) return;
    tokens_.add(name, token);
    for (Screen* screen : other_screens_) screen->add(name, token);
}

}  // namespace cordon::proxy
