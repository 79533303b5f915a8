#include "policy/rules/background.hpp"

#include <algorithm>
#include <array>

namespace cordon::policy {
namespace {

struct BackgroundCall {
    std::string_view host;
    std::string_view path_start;
};

constexpr std::array background_calls{
    // Chromium
    BackgroundCall{"update.googleapis.com"},
    BackgroundCall{"clients2.google.com"},
    BackgroundCall{"android.clients.google.com"},
    BackgroundCall{"accounts.google.com", "/ListAccounts"},
    BackgroundCall{"safebrowsingohttpgateway.googleapis.com"},
    BackgroundCall{"optimizationguide-pa.googleapis.com"},
    BackgroundCall{"content-autofill.googleapis.com"},
    // Statistics of Composer, .NET, Next.js, Codex and Gemini CLI
    BackgroundCall{"packagist.org", "/downloads/"},
    BackgroundCall{"dc.services.visualstudio.com"},
    BackgroundCall{"telemetry.nextjs.org"},
    BackgroundCall{"ab.chatgpt.com"},
    BackgroundCall{"play.googleapis.com", "/log"},
};

}  // namespace

bool is_background_call(std::string_view host, std::string_view path) {
    return std::ranges::any_of(background_calls, [&](const BackgroundCall& call) {
        return call.host == host && (path.empty() || path.starts_with(call.path_start));
    });
}

}  // namespace cordon::policy
