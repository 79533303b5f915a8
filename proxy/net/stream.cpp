#include "proxy/net/stream.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <sys/socket.h>

#include <cstring>

namespace cordon::proxy {
namespace {

constexpr std::size_t largest_tls_record = 16 << 10;

Fault socket_fault() {
    return {Fault::Kind::broken, std::strerror(errno)};
}

}  // namespace

Stream::Outcome Stream::tls_outcome(int result) {
    const int problem = SSL_get_error(tls_.get(), result);
    if (problem == SSL_ERROR_WANT_READ) return Outcome::must_read;
    if (problem == SSL_ERROR_WANT_WRITE) return Outcome::must_write;
    if (problem == SSL_ERROR_ZERO_RETURN) return Outcome::ended;
    const char* reason = ERR_reason_error_string(ERR_peek_error());
    const std::string cause = reason != nullptr ? std::string("TLS: ") + reason : std::strerror(errno);
    ERR_clear_error();
    if (const long check = SSL_get_verify_result(tls_.get()); check != X509_V_OK) {
        throw Fault(Fault::Kind::unreachable,
                    fmt::format("its certificate is not trusted ({}); SSL_CERT_FILE can name a private CA",
                                X509_verify_cert_error_string(check)));
    }
    throw Fault(Fault::Kind::broken, cause);
}

Stream::Outcome Stream::read_now(std::string& into) {
    loop_.require_no_failure();
    const std::span<char> scratch = loop_.scratch();
    if (!tls_) {
        const ssize_t count = ::recv(fd(), scratch.data(), scratch.size(), 0);
        if (count < 0 && errno != EAGAIN) throw socket_fault();
        if (count <= 0) return count == 0 ? Outcome::ended : Outcome::must_read;
        into.append(scratch.data(), count);
        return Outcome::done;
    }
    std::size_t filled = 0;
    int count = 0;
    do {
        count = SSL_read(tls_.get(), scratch.data() + filled, largest_tls_record);
        filled += std::max(count, 0);
    } while (count > 0 && SSL_has_pending(tls_.get()) != 0 && filled + largest_tls_record <= scratch.size());
    if (filled == 0) return tls_outcome(count);
    into.append(scratch.data(), filled);
    try {
        if (count <= 0) tls_outcome(count);
    } catch (const Fault& fault) {
        failed_after_data_ = fault;
    }
    return Outcome::done;
}

// This waits before it reads, so that a busy stream lets the other tasks have their turn.
Task<bool> Stream::read(std::string& into) {
    if (failed_after_data_) throw Fault(*failed_after_data_);
    const bool buffered = tls_ && (SSL_has_pending(tls_.get()) != 0 || SSL_get_shutdown(tls_.get()) != 0);
    Outcome outcome = buffered || loop_.stopping() ? read_now(into) : Outcome::must_read;
    while (outcome != Outcome::done && outcome != Outcome::ended) {
        co_await wait_for(outcome);
        outcome = read_now(into);
    }
    co_return outcome == Outcome::done;
}

Stream::Outcome Stream::write_now(std::string_view& bytes) {
    while (!bytes.empty()) {
        const ssize_t count =
            tls_ ? SSL_write(tls_.get(), bytes.data(), static_cast<int>(std::min(bytes.size(), largest_tls_record)))
                 : ::send(fd(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
        if (count <= 0 && tls_) return tls_outcome(static_cast<int>(count));
        if (count < 0 && errno != EAGAIN) throw socket_fault();
        if (count < 0) return Outcome::must_write;
        bytes.remove_prefix(count);
    }
    return Outcome::done;
}

Task<> Stream::write(std::string_view bytes) {
    for (Outcome outcome = write_now(bytes); outcome != Outcome::done; outcome = write_now(bytes)) {
        if (outcome == Outcome::ended) throw Fault(Fault::Kind::broken, "the connection was closed");
        co_await wait_for(outcome);
    }
}

Task<std::optional<char>> Stream::peek() {
    char byte = 0;
    ssize_t count = 0;
    while ((count = ::recv(fd(), &byte, 1, MSG_PEEK)) < 0 && errno == EAGAIN) co_await readable();
    co_return count > 0 ? std::optional(byte) : std::nullopt;
}

Task<> Stream::start_tls(TlsSession session) {
    tls_ = std::move(session);
    must(SSL_set_fd(tls_.get(), fd()));
    for (int result = SSL_do_handshake(tls_.get()); result != 1; result = SSL_do_handshake(tls_.get())) {
        const Outcome outcome = tls_outcome(result);
        if (outcome == Outcome::ended) throw Fault(Fault::Kind::broken, "the connection was closed");
        co_await wait_for(outcome);
    }
}

bool Stream::is_quiet() const {
    if (failed_after_data_) return false;
    char byte = 0;
    if (tls_ && (SSL_has_pending(tls_.get()) != 0 || SSL_get_shutdown(tls_.get()) != 0)) return false;
    return ::recv(fd(), &byte, 1, MSG_PEEK) < 0 && errno == EAGAIN;
}

void Stream::finish_writing() {
    if (tls_ && SSL_shutdown(tls_.get()) < 0) ERR_clear_error();
    ::shutdown(fd(), SHUT_WR);
}

void Stream::reset_on_close() {
    const linger at_once{.l_onoff = 1, .l_linger = 0};
    ::setsockopt(fd(), SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
}

void send_without_delay(int socket) {
    const int on = 1;
    ::setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
}

}  // namespace cordon::proxy
