#include "workspace/patch/binary.hpp"

#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/wire.hpp"
#include "workspace/patch/syntax.hpp"
#include "workspace/rules/limits.hpp"

namespace cordon::workspace {
namespace {

constexpr std::string_view base85_digits =
    "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~";
// Each line starts with one of these, which says how many bytes it holds.
constexpr std::string_view line_lengths = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
constexpr unsigned copy_flag = 0x80;

std::string base85_line(std::string_view bytes) {
    std::string line(1, line_lengths[bytes.size() - 1]);
    for (std::size_t at = 0; at < bytes.size(); at += 4) {
        std::uint32_t group = 0;
        for (std::size_t byte = at; byte < at + 4; ++byte) {
            group = group << 8 | (byte < bytes.size() ? static_cast<unsigned char>(bytes[byte]) : 0U);
        }
        line.append(5, '0');
        for (auto digit = line.rbegin(); group > 0; ++digit, group /= 85) *digit = base85_digits[group % 85];
    }
    return line += '\n';
}

void append_base85_line(std::string& bytes, std::string_view line) {
    static constexpr auto values = [] {
        std::array<std::uint8_t, 256> table{};
        for (std::uint8_t value = 0; const unsigned char digit : base85_digits) table[digit] = value++;
        return table;
    }();
    const std::size_t size = line_lengths.find(line.front()) + 1;
    if (size == 0 || line.size() != 1 + (size + 3) / 4 * 5) fail("a line of base 85 has the wrong length");
    const std::size_t end = bytes.size() + size;
    for (std::size_t at = 1; at < line.size(); at += 5) {
        std::uint32_t group = 0;
        for (const unsigned char digit : line.substr(at, 5)) group = group * 85 + values[digit];
        for (int shift = 24; shift >= 0; shift -= 8) bytes += static_cast<char>(group >> shift);
    }
    bytes.resize(end);
}

std::string make_delta(std::size_t old_size, std::string_view new_content, const std::vector<SharedRun>& shared) {
    constexpr std::size_t longest_insert = 127;
    constexpr std::size_t longest_copy = 0xffffff;
    std::string delta = wire::encode(old_size) + wire::encode(new_content.size());
    std::size_t done = 0;
    const auto insert_up_to = [&](std::size_t end) {
        while (done < end) {
            const std::string_view bytes = new_content.substr(done, std::min(longest_insert, end - done));
            delta.append(1, static_cast<char>(bytes.size())).append(bytes);
            done += bytes.size();
        }
    };
    for (const SharedRun& run : shared) {
        insert_up_to(run.new_start);
        for (std::size_t copied = 0; copied < run.size; copied += longest_copy) {
            // All seven flags are set: four bytes of offset follow, and three of size.
            const std::uint64_t both = (run.old_start + copied) | std::min(longest_copy, run.size - copied) << 32;
            delta += '\xff';
            for (int byte = 0; byte < 7; ++byte) delta += static_cast<char>(both >> 8 * byte);
        }
        done += run.size;
    }
    insert_up_to(new_content.size());
    return delta;
}

std::string apply_delta(std::string_view old_content, std::string_view delta) {
    const auto next_byte = [&] { return std::uint64_t{static_cast<unsigned char>(wire::take_bytes(delta, 1)[0])}; };
    if (wire::take<std::size_t>(delta) != old_content.size()) fail("its delta is for a file of another size");
    const auto size = wire::take<std::size_t>(delta);
    if (size > limits::file_bytes) fail("it gives a file larger than {}", human_bytes(limits::file_bytes));
    std::string content;
    content.reserve(size);
    while (!delta.empty()) {
        const std::uint64_t command = next_byte();
        std::string_view bytes;
        if ((command & copy_flag) == 0) {
            bytes = wire::take_bytes(delta, command);
        } else {
            std::uint64_t both = 0;
            for (int byte = 0; byte < 7; ++byte) both |= (command >> byte & 1) != 0 ? next_byte() << 8 * byte : 0;
            std::string_view source = old_content;
            wire::take_bytes(source, both & 0xffffffff);
            bytes = wire::take_bytes(source, both >> 32 == 0 ? 0x10000 : both >> 32);
        }
        if (bytes.size() > size - content.size()) fail("its delta gives more than it says");
        content += bytes;
    }
    if (content.size() != size) fail("its delta gives less than it says");
    return content;
}

std::string_view take_body_line(std::string_view& body) {
    const std::string_view line = body.substr(0, body.find('\n'));
    body.remove_prefix(std::min(body.size(), line.size() + 1));
    return line;
}

std::string inflate_block(std::string_view lines, std::size_t size) {
    std::string deflated;
    deflated.reserve(std::min(lines.size(), 2 * size));
    for (auto line = take_body_line(lines); !line.empty(); line = take_body_line(lines)) {
        append_base85_line(deflated, line);
    }
    std::string bytes(size, '\0');
    uLongf filled = size;
    const int result = ::uncompress(reinterpret_cast<Bytef*>(bytes.data()), &filled,
                                    reinterpret_cast<const Bytef*>(deflated.data()), deflated.size());
    if (result != Z_OK || filled != size) fail("its binary block cannot be inflated");
    return bytes;
}

}  // namespace

void write_binary_body(std::string_view old_content, std::string_view new_content, const std::vector<SharedRun>& shared,
                       const WriteText& write) {
    std::size_t shared_bytes = 0;
    for (const SharedRun& run : shared) shared_bytes += run.size;
    const bool as_delta = 2 * shared_bytes > new_content.size();
    const std::string delta = as_delta ? make_delta(old_content.size(), new_content, shared) : "";
    const std::string_view bytes = as_delta ? delta : new_content;

    uLongf size = ::compressBound(bytes.size());
    std::string deflated(size, '\0');
    const int result = ::compress2(reinterpret_cast<Bytef*>(deflated.data()), &size,
                                   reinterpret_cast<const Bytef*>(bytes.data()), bytes.size(), Z_BEST_SPEED);
    if (result != Z_OK) fail("cannot deflate a file for the patch");
    deflated.resize(size);
    write(fmt::format("{}\n{} {}\n", binary_mark, as_delta ? "delta" : "literal", bytes.size()));
    for (std::size_t at = 0; at < deflated.size(); at += line_lengths.size()) {
        write(base85_line(std::string_view(deflated).substr(at, line_lengths.size())));
    }
    write("\n");
}

std::string apply_binary_body(std::string_view old_content, std::string_view body) {
    take_body_line(body);
    const std::string_view heading = take_body_line(body);
    std::size_t size = 0;
    std::from_chars(heading.data() + heading.find(' ') + 1, heading.data() + heading.size(), size);
    std::string bytes = inflate_block(body, size);
    if (heading.starts_with("literal")) return bytes;
    return apply_delta(old_content, bytes);
}

}  // namespace cordon::workspace
