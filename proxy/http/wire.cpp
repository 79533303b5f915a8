#include "proxy/http/wire.hpp"

#include <boost/beast/http/basic_parser.hpp>
#include <boost/beast/http/chunk_encode.hpp>
#include <boost/beast/http/fields.hpp>
#include <limits>

#include <boost/version.hpp>
#include "base/text.hpp"
#include "proxy/net/fault.hpp"

namespace cordon::proxy {
namespace {

namespace http = boost::beast::http;

constexpr std::size_t most_fields = 200;

Fault malformed_http(std::string_view why) {
    return {Fault::Kind::malformed, "malformed HTTP: " + std::string(why)};
}

// The size of the head at the start of `input`, once all of it is there.
std::optional<std::size_t> whole_head_size(std::string_view input) {
    if (!input.empty() && (input[0] <= ' ' || input[0] > 'z')) throw malformed_http("it does not start with a word");
    for (std::size_t end = input.find('\n'); end < largest_head; end = input.find('\n', end + 1)) {
        const std::string_view next = input.substr(end + 1);
        if (input[end - 1] != '\r') throw malformed_http("a line ends without CR");
        if (next.starts_with(' ') || next.starts_with('\t')) throw malformed_http("a header is folded");
        if (next.starts_with("\r\n")) return end + 3;
    }
    if (input.size() > largest_head) {
        throw Fault(Fault::Kind::oversized_head, "the head is larger than " + human_bytes(largest_head));
    }
    return std::nullopt;
}

void require_one_framing(const Head& head) {
    if (head.fields.size() > most_fields) throw Fault(Fault::Kind::oversized_head, "the head has too many headers");
    const std::size_t encodings = head.count("transfer-encoding");
    if (encodings + head.count("content-length") > 1) throw malformed_http("the body's length is given twice");
    if (encodings > 0 && (head.version < 11 || lower(head.value("transfer-encoding")) != "chunked")) {
        throw malformed_http("a Transfer-Encoding other than HTTP/1.1's chunked");
    }
}

template <bool IsRequest>
class BeastReader final : public MessageReader, private http::basic_parser<IsRequest> {
public:
    explicit BeastReader(bool skip_body) {
        this->header_limit(largest_head + 3);
        this->body_limit(std::numeric_limits<std::uint64_t>::max());
        this->skip(skip_body);
    }

    bool take_head(std::string& input, Head& head) override {
        // Empty lines before a message mean nothing.
        input.erase(0, input.find_first_not_of("\r\n"));
        const auto size = whole_head_size(input);
        if (!size) return false;
        head_ = &head;
        head.fields.reserve(16);
        input.erase(0, parse(std::string_view(input).substr(0, *size)));
        head_ = nullptr;
        if (!this->is_header_done()) throw malformed_http("the head is incomplete");
        require_one_framing(head);
        this->eager(true);
        return true;
    }

    void take_body(std::string& input, std::string& body) override {
        if (done() || input.empty()) return;
        body_ = &body;
        input.erase(0, parse(input));
        if (!done() && input.size() > largest_head) throw malformed_http("a chunk's header or the trailer is too long");
    }

    void take_end() override {
        Code code;
        this->put_eof(code);
        if (code) throw Fault(Fault::Kind::broken, "the connection closed in the middle of the body");
    }

    [[nodiscard]] bool done() const override { return this->is_done(); }
    [[nodiscard]] bool keeps_alive() const override { return this->keep_alive(); }
    [[nodiscard]] std::optional<std::uint64_t> length() const override {
        const auto length = this->content_length();
        return length ? std::optional(*length) : std::nullopt;
    }

private:
    using Code = boost::beast::error_code;
    using Text = boost::beast::string_view;

    std::size_t parse(std::string_view bytes) {
        Code code;
        try {
            const std::size_t used = this->put(boost::asio::const_buffer(bytes.data(), bytes.size()), code);
            if (!code || code == http::error::need_more) return used;
        } catch (const std::length_error&) {
            throw malformed_http("a folded trailer is too long");
        }
        throw malformed_http(code.message());
    }

    void on_request_impl(http::verb, Text method, Text target, int version, Code&) override {
        head_->method = method;
        head_->target = target;
        head_->version = version;
    }
    void on_response_impl(int status, Text, int version, Code& code) override {
        if (status < 100) code = http::error::bad_status;
        head_->status = status;
        head_->version = version;
    }
    // Trailers are dropped.
    void on_field_impl(http::field, Text name, Text value, Code&) override {
        if (head_ != nullptr) head_->fields.push_back({std::string(name), std::string(value)});
    }
#if BOOST_VERSION >= 109000
    void on_trailer_field_impl(http::field, Text, Text, Code&) override {}
#endif
    std::size_t on_body_impl(Text piece, Code&) override {
        body_->append(piece.data(), piece.size());
        return piece.size();
    }
    std::size_t on_chunk_body_impl(std::uint64_t, Text piece, Code& code) override { return on_body_impl(piece, code); }
    void on_header_impl(Code&) override {}
    void on_body_init_impl(const boost::optional<std::uint64_t>&, Code&) override {}
    void on_chunk_header_impl(std::uint64_t, Text, Code&) override {}
    void on_finish_impl(Code&) override {}

    Head* head_ = nullptr;
    std::string* body_ = nullptr;
};

template <typename Buffers>
void append_buffers(std::string& out, const Buffers& buffers) {
    for (const boost::asio::const_buffer buffer : buffers) {
        out.append(static_cast<const char*>(buffer.data()), buffer.size());
    }
}

// Exposes the setters for the request line, which Beast keeps protected for its own message class.
struct HeadFields : http::fields {
    using http::fields::set_method_impl;
    using http::fields::set_target_impl;
};

}  // namespace

std::unique_ptr<MessageReader> MessageReader::make(Expecting expecting) {
    if (expecting == Expecting::request) return std::make_unique<BeastReader<true>>(false);
    return std::make_unique<BeastReader<false>>(expecting == Expecting::reply_without_body);
}

void append_head(std::string& out, const Head& head) {
    constexpr unsigned version = 11;
    HeadFields fields;
    try {
        for (const Field& field : head.fields) fields.insert(field.name, field.value);
    } catch (const std::length_error&) {
        throw Fault(Fault::Kind::oversized_head, "a header is too long");
    }
    if (head.status != 0) return append_buffers(out, http::fields::writer(fields, version, head.status).get());
    fields.set_method_impl(head.method);
    fields.set_target_impl(head.target);
    append_buffers(out, http::fields::writer(fields, version, http::verb::unknown).get());
}

void append_chunk(std::string& out, std::string_view piece, bool last) {
    if (!piece.empty()) append_buffers(out, http::make_chunk(boost::asio::const_buffer(piece.data(), piece.size())));
    if (last) append_buffers(out, http::make_chunk_last());
}

}  // namespace cordon::proxy
