#include "proxy/net/hello.hpp"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include "base/openssl.hpp"
#include "policy/rules/hosts.hpp"

namespace cordon::proxy {
namespace {

constexpr std::size_t longest_hello = 128 << 10;

// The extension is a list's length, and then one name with its type and its length. A second name would make the text
// no host.
int take_name(SSL* session, int* /*alert*/, void* name) noexcept {
    constexpr std::size_t header = 5;
    const unsigned char* bytes = nullptr;
    std::size_t size = 0;
    const bool has_name =
        SSL_client_hello_get0_ext(session, TLSEXT_TYPE_server_name, &bytes, &size) == 1 && size > header;
    if (has_name && bytes[2] == TLSEXT_NAMETYPE_host_name &&
        static_cast<std::size_t>(bytes[3] << 8 | bytes[4]) == size - header)
        static_cast<std::string*>(name)->assign(bytes + header, bytes + size);
    return SSL_CLIENT_HELLO_RETRY;
}

}  // namespace

Task<std::string> read_name_in_hello(Stream& client, std::string& received) {
    std::string name;
    const Owned<SSL_CTX, SSL_CTX_free> settings(must(SSL_CTX_new(TLS_server_method())));
    SSL_CTX_set_client_hello_cb(settings.get(), take_name, &name);
    const TlsSession reader(must(SSL_new(settings.get())));
    SSL_set_bio(reader.get(), must(BIO_new(BIO_s_mem())), must(BIO_new(BIO_s_null())));
    for (bool wants_more = true; wants_more && received.size() < longest_hello;) {
        const std::size_t known = received.size();
        const bool more = co_await client.read(received);
        if (!more) break;
        BIO_write(SSL_get_rbio(reader.get()), received.data() + known, static_cast<int>(received.size() - known));
        wants_more = SSL_get_error(reader.get(), SSL_accept(reader.get())) == SSL_ERROR_WANT_READ;
        ERR_clear_error();
    }
    co_return policy::normal_host(name).value_or("");
}

}  // namespace cordon::proxy
