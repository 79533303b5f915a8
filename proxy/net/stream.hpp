#pragma once

#include <string>
#include <string_view>

#include "proxy/net/loop.hpp"
#include "proxy/net/tls.hpp"

namespace cordon::proxy {

// A connection, with or without TLS. Every failure is a Fault.
class Stream : public Socket {
public:
    using Socket::Socket;

    // Appends what has arrived, and returns false at the end. TLS that ends without close_notify is a failure.
    Task<bool> read(std::string& into);
    Task<> write(std::string_view bytes);
    // The next byte, which is left unread. Empty at the end.
    Task<std::optional<char>> peek();
    Task<> start_tls(TlsSession session);

    // Whether the other end has neither closed nor sent anything.
    [[nodiscard]] bool is_quiet() const;
    void finish_writing();
    // Makes closing send a TCP reset, which the other end sees as an error.
    void reset_on_close();

private:
    enum class Outcome { done, ended, must_read, must_write };

    Outcome read_now(std::string& into);
    Outcome write_now(std::string_view& bytes);
    Outcome tls_outcome(int result);
    Task<> wait_for(Outcome outcome) { return outcome == Outcome::must_write ? writable() : readable(); }

    TlsSession tls_;
    std::optional<Fault> failed_after_data_;  // thrown by the next read
};

// Sets TCP_NODELAY, so that small writes, such as a model's events, are sent at once.
void send_without_delay(int socket);

}  // namespace cordon::proxy
