#pragma once

#include <gmock/gmock.h>
#include <sys/socket.h>

#include <functional>
#include <future>
#include <memory>

#include "proxy/proxy.hpp"
#include "tests/proxy/upstream.hpp"

namespace cordon::test {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::SizeIs;
using testing::StartsWith;

inline const std::string model_token = "sk-ant-made-up-0123456789abcdefghij";
inline const std::string github_token = "ghs_madeUp0123456789abcdefghijklmnop";
inline const std::string rule_token = "rule/made+up=0123456789abcdef";

struct Reply {
    int exit = 0;  // curl's
    int status = 0;
    std::string head;
    std::string body;
};

// Reads until `part` has come, or to the end if it is empty.
std::string read_until(const Fd& socket, std::string_view part = "");

// The real proxy on a thread, with its listeners in a network namespace that plays the sandbox. Every public name
// leads to `upstream`, which also plays the company's proxy.
class ProxyRig : public testing::Test {
protected:
    ProxyRig();
    ~ProxyRig() override;

    // The first request does this too. The members below are to be set before.
    void start();
    // Ends the sandbox, and throws what serve() threw.
    void stop();

    Reply curl(const std::string& url, std::vector<std::string> options = {}, std::string_view input = {});
    Reply post(const std::string& url, std::string_view body, std::vector<std::string> options = {});
    Fd open_socket(std::uint16_t port, std::string_view first_bytes, const std::string& address = "127.0.0.1",
                   int type = SOCK_STREAM);
    // Sends the bytes and returns all that comes back.
    std::string raw(std::uint16_t port, std::string_view bytes);
    std::string look_up(const std::string& name);
    // Tells the proxy what the agent attempted, as init does.
    void report(const proxy::FromInit& attempt);
    // Stops the proxy first.
    std::vector<Json> records(const std::string& event);

    Upstream upstream;
    TempFolder folder;
    policy::Policy policy;
    Variables variables;
    proxy::Limits limits;
    proxy::Credentials* credentials = nullptr;

private:
    void inside(const std::function<void()>& action);

    Fd sandbox_network_;
    proxy::ChannelToInit::OtherEnd to_proxy_{Fd()};
    std::future<void> serving_;
};

}  // namespace cordon::test
