#include "proxy/credentials/credential.hpp"

#include "tests/proxy/rig.hpp"

namespace cordon::test {
namespace {

// It has a new token for each request, and signs what it is shown.
class Expiring final : public proxy::Credential {
public:
    [[nodiscard]] std::string source() const override { return "EXPIRING"; }
    proxy::Task<> renew_if_due(proxy::Exchange& /*asker*/) override {
        if (++renewals_ > 2) throw proxy::Refusal{401, {false, "the token cannot be renewed"}};
        co_return;
    }
    void sign(proxy::Head& head, std::optional<std::string_view> body) const override {
        head.set("x-signed",
                 fmt::format("{} {} {} {}", renewals_, head.value("host"), head.value("content-length"), body.value()));
    }

private:
    int renewals_ = 0;
};

using Credentials = ProxyRig;

TEST_F(Credentials, OneIsRenewedAndThenSignsTheFinishedRequest) {
    proxy::Credentials own;
    own.models.push_back(std::make_unique<Expiring>());
    credentials = &own;
    const auto ask = [&] { return post("http://127.0.0.1:701/v1/messages/count_tokens", R"({"model":"m"})"); };
    ask();
    ask();
    EXPECT_THAT(ask().body, HasSubstr("cannot be renewed"));
    EXPECT_EQ(records("request").at(0)["secret"], "EXPIRING");
    ASSERT_THAT(upstream.requests(), SizeIs(2));
    EXPECT_EQ(upstream.requests()[1]["headers"]["x-signed"], R"(2 api.anthropic.com 13 {"model":"m"})");
}

}  // namespace
}  // namespace cordon::test
