#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

// The small part of DNS (RFC 1035) that the stub needs.
namespace cordon::proxy {

struct DnsQuestion {
    std::string name;  // as it was asked, which may be any bytes
    std::uint16_t type = 0;
    std::string_view packet;  // from the query's start to the question's end

    [[nodiscard]] bool wants_ipv4() const { return type == 1; }
};

// Empty unless the packet is a query with one question.
std::optional<DnsQuestion> read_dns_question(std::string_view packet);
// Without an address, the answer says that the name has no record of the type asked for.
std::string dns_answer(const DnsQuestion& question, std::optional<std::uint32_t> address);

}  // namespace cordon::proxy
