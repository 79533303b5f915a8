#include "proxy/net/tls.hpp"

#include <openssl/err.h>
#include <openssl/x509v3.h>

#include <array>

#include "policy/rules/hosts.hpp"

namespace cordon::proxy {
namespace {

constexpr std::size_t most_kept_certificates = 256;
constexpr std::size_t tls_read_size = 256 << 10;
constexpr std::array<unsigned char, 9> only_http_1_1{8, 'h', 't', 't', 'p', '/', '1', '.', '1'};

SSL_CTX* make_tls_context(const SSL_METHOD* method) {
    SSL_CTX* context = must(SSL_CTX_new(method));
    must(SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION));
    SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_TICKET);
    SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
    // With these settings, an idle stream holds no buffer and a busy one reads several records in each call.
    SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS | SSL_MODE_ENABLE_PARTIAL_WRITE);
    SSL_CTX_set_read_ahead(context, 1);
    SSL_CTX_set_default_read_buffer_len(context, tls_read_size);
    return context;
}

int choose_http_1_1(SSL*, const unsigned char** chosen, unsigned char* chosen_size, const unsigned char* offered,
                    unsigned offered_size, void*) {
    unsigned char* common = nullptr;
    const int outcome =
        SSL_select_next_proto(&common, chosen_size, only_http_1_1.data(), only_http_1_1.size(), offered, offered_size);
    *chosen = common;
    return outcome == OPENSSL_NPN_NEGOTIATED ? SSL_TLSEXT_ERR_OK : SSL_TLSEXT_ERR_NOACK;
}

void add_roots(SSL_CTX* context, const std::string& pem) {
    const Owned<BIO, BIO_free> text(must(BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size()))));
    while (const Owned<X509, X509_free> root{PEM_read_bio_X509_AUX(text.get(), nullptr, nullptr, nullptr)}) {
        must(X509_STORE_add_cert(SSL_CTX_get_cert_store(context), root.get()));
    }
    ERR_clear_error();
}

bool is_trusted(X509_STORE_CTX* chain) {
    const Owned<X509_STORE_CTX, X509_STORE_CTX_free> trial(X509_STORE_CTX_new());
    return trial &&
           X509_STORE_CTX_init(trial.get(), X509_STORE_CTX_get0_store(chain), X509_STORE_CTX_get0_cert(chain),
                               X509_STORE_CTX_get0_untrusted(chain)) == 1 &&
           X509_verify_cert(trial.get()) == 1;
}

}  // namespace

// Reading a bundle takes 26 ms, so that waits until a certificate comes whose root is nowhere else.
int Tls::verify_chain(X509_STORE_CTX* chain, void* self) noexcept {
    Tls& tls = *static_cast<Tls*>(self);
    if (!tls.has_read_bundles_ && !is_trusted(chain)) {
        tls.has_read_bundles_ = true;
        for (const std::string& bundle : tls.roots_.bundles)
            X509_STORE_load_file(X509_STORE_CTX_get0_store(chain), bundle.c_str());
        ERR_clear_error();
    }
    return X509_verify_cert(chain) == 1 ? 1 : 0;
}

X509* Tls::certificate_for(const std::string& host) {
    if (certificates_.size() == most_kept_certificates) certificates_.clear();
    auto& certificate = certificates_[host];
    if (!certificate) certificate = authority_.issue(host);
    return certificate.get();
}

// A refused host gets a certificate too, so that the client can read the reason.
int Tls::present_certificate(SSL* session, void* self) noexcept {
    Tls& tls = *static_cast<Tls*>(self);
    std::string& host = *static_cast<std::string*>(SSL_get_app_data(session));
    if (const char* asked = SSL_get_servername(session, TLSEXT_NAMETYPE_host_name)) {
        const auto name = policy::normal_host(asked);
        if (!name) return 0;
        host = *name;
    }
    try {
        return SSL_use_cert_and_key(session, tls.certificate_for(host), tls.authority_.server_key(), nullptr, 1);
    } catch (const Error&) {
        return 0;
    }
}

TlsSession Tls::towards_agent(std::string& host) {
    if (!server_) {
        server_.reset(make_tls_context(TLS_server_method()));
        SSL_CTX_set_num_tickets(server_.get(), 0);
        SSL_CTX_set_cert_cb(server_.get(), present_certificate, this);
        SSL_CTX_set_alpn_select_cb(server_.get(), choose_http_1_1, nullptr);
    }
    TlsSession session(must(SSL_new(server_.get())));
    SSL_set_app_data(session.get(), &host);
    SSL_set_accept_state(session.get());
    return session;
}

TlsSession Tls::towards_upstream(const std::string& host) {
    if (!client_) {
        client_.reset(make_tls_context(TLS_client_method()));
        SSL_CTX_set_verify(client_.get(), SSL_VERIFY_PEER, nullptr);
        SSL_CTX_set_cert_verify_callback(client_.get(), verify_chain, this);
        for (const std::string& folder : roots_.folders) must(SSL_CTX_load_verify_dir(client_.get(), folder.c_str()));
        add_roots(client_.get(), roots_.extra);
    }
    TlsSession session(must(SSL_new(client_.get())));
    X509_VERIFY_PARAM* expected = SSL_get0_param(session.get());
    if (policy::is_address(host)) {
        must(X509_VERIFY_PARAM_set1_ip_asc(expected, host.c_str()));
    } else {
        X509_VERIFY_PARAM_set_hostflags(expected, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
        must(X509_VERIFY_PARAM_set1_host(expected, host.data(), host.size()));
        must(SSL_set_tlsext_host_name(session.get(), host.c_str()));
    }
    SSL_set_connect_state(session.get());
    return session;
}

}  // namespace cordon::proxy
