#include "proxy/capture/dns.hpp"

namespace cordon::proxy {
namespace {

constexpr std::size_t dns_header_size = 12;
constexpr std::size_t longest_dns_label = 63;
constexpr std::size_t longest_dns_name = 253;

std::uint16_t word_at(std::string_view packet, std::size_t at) {
    return static_cast<std::uint16_t>(static_cast<unsigned char>(packet[at]) << 8 |
                                      static_cast<unsigned char>(packet[at + 1]));
}

void append_words(std::string& packet, std::initializer_list<std::uint32_t> words) {
    for (const std::uint32_t word : words) packet += {static_cast<char>(word >> 8), static_cast<char>(word)};
}

}  // namespace

std::optional<DnsQuestion> read_dns_question(std::string_view packet) {
    constexpr std::uint16_t reply_or_other_operation = 0xf800;
    if (packet.size() < dns_header_size || (word_at(packet, 2) & reply_or_other_operation) != 0) return std::nullopt;
    if (word_at(packet, 4) != 1) return std::nullopt;

    DnsQuestion question;
    std::size_t at = dns_header_size;
    while (at < packet.size() && packet[at] != 0) {
        const std::size_t length = static_cast<unsigned char>(packet[at]);
        if (!question.name.empty()) question.name += '.';
        question.name += packet.substr(at + 1, length);
        if (length > longest_dns_label || question.name.size() > longest_dns_name) return std::nullopt;
        at += length + 1;
    }
    // Five bytes must follow: the name's closing zero, the type and the class.
    if (at + 5 > packet.size()) return std::nullopt;
    question.type = word_at(packet, at + 1);
    question.packet = packet.substr(0, at + 5);
    return question;
}

std::string dns_answer(const DnsQuestion& question, std::optional<std::uint32_t> address) {
    constexpr std::uint32_t authoritative_reply = 0x8580;
    constexpr std::uint32_t the_name_asked = 0xc000 | dns_header_size;
    constexpr std::uint32_t internet_class = 1;
    constexpr std::uint32_t seconds_to_live = 60;

    std::string packet;
    append_words(packet, {word_at(question.packet, 0), authoritative_reply, 1, address ? 1U : 0U, 0, 0});
    packet += question.packet.substr(dns_header_size);
    if (!address) return packet;
    append_words(packet, {the_name_asked, question.type, internet_class, 0, seconds_to_live});
    append_words(packet, {sizeof *address, *address >> 16, *address});
    return packet;
}

}  // namespace cordon::proxy
