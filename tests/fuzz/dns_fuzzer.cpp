// An answer repeats its query's id and question, and is never taken for a query.
#include <cstdint>
#include <cstdlib>

#include "proxy/capture/dns.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    using namespace cordon::proxy;
    const std::string_view packet(reinterpret_cast<const char*>(data), size);
    const auto question = read_dns_question(packet);
    if (!question) return 0;
    std::string answer = dns_answer(*question, 0x01020304);
    if (answer.size() > 512 || !answer.starts_with(packet.substr(0, 2)) || !answer.ends_with("\1\2\3\4")) std::abort();
    if (read_dns_question(answer)) std::abort();
    answer[2] = 0;
    if (read_dns_question(answer).value().name != question->name) std::abort();
    return 0;
}
