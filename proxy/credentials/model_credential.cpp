#include "proxy/credentials/model_credential.hpp"

#include <algorithm>
#include "base/secret_text.hpp"
#include "proxy/credentials/aws_signature.hpp"
#include "proxy/credentials/mint.hpp"

namespace cordon::proxy {
namespace {

using namespace std::chrono_literals;
// A credential also expires while the machine sleeps.
using WallClock = std::chrono::system_clock;

constexpr auto renewed_early_by = 300s;
constexpr auto pause_after_failure = 10s;

// Only a request's start is signed, so a renewal never touches a stream that is under way.
class ModelCredential final : public Credential {
public:
    explicit ModelCredential(const ModelAccess& access) : access_(access) {}

    [[nodiscard]] std::string source() const override { return access_.source; }

    // One request renews. The others go on with the old credential while that lasts, and otherwise share the outcome.
    Task<> renew_if_due(Exchange& asker) override {
        if (!access_.minting || WallClock::now() < due_) co_return;
        if (!renewing_) co_await renew(asker);
        while (renewing_ && !is_valid()) co_await asker.context.credential_renewed.wait();
        if (!is_valid() && failure_) throw Refusal(*failure_);
    }

    void sign(Head& head, std::optional<std::string_view> body) const override {
        if (!minted_.token.empty()) head.set("Authorization", joined({"Bearer ", minted_.token.reveal()}).reveal());
        add_headers(head, access_.headers);
        if (access_.aws_service.empty()) return;
        sign_for_aws(head, body.value(), access_.minting ? minted_.aws_keys : access_.aws_keys,
                     {access_.aws_service, access_.aws_region, std::time(nullptr)});
    }

private:
    [[nodiscard]] bool is_valid() const { return WallClock::now() < expires_; }

    Task<> renew(Exchange& asker) {
        renewing_ = true;
        const auto began = WallClock::now();
        try {
            minted_ = co_await mint(asker, *access_.minting);
            const auto lifetime = std::chrono::duration_cast<std::chrono::milliseconds>(
                std::clamp<std::chrono::seconds>(minted_.lifetime, 1s, 24h));
            expires_ = began + lifetime;
            due_ = expires_ - std::min<std::chrono::milliseconds>(renewed_early_by, lifetime / 2);
            failure_.reset();
        } catch (const Refusal& refusal) {
            failure_ = refusal;
            due_ = std::min(expires_, WallClock::now() + pause_after_failure);
        }
        renewing_ = false;
        asker.context.credential_renewed.notify();
    }

    const ModelAccess& access_;
    Minted minted_;
    WallClock::time_point due_;
    WallClock::time_point expires_;
    bool renewing_ = false;
    std::optional<Refusal> failure_;
};

}  // namespace

std::unique_ptr<Credential> model_credential(const ModelAccess& access) {
    return access.source.empty() ? nullptr : std::make_unique<ModelCredential>(access);
}

}  // namespace cordon::proxy
