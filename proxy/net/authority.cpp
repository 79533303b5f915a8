#include "proxy/net/authority.hpp"

#include <openssl/ec.h>
#include <openssl/pem.h>
#include <openssl/pkcs12.h>
#include <openssl/rand.h>
#include <openssl/x509v3.h>

#include <array>

#include "base/text.hpp"
#include "policy/rules/hosts.hpp"
#include "proxy/net/nss_database.hpp"

namespace cordon::proxy {
namespace {

constexpr long seconds_in_a_day = 24L * 60 * 60;
constexpr long days_valid = 90;
constexpr std::size_t longest_common_name = 64;

Key make_key() {
    start_openssl();
    return Key(must(EVP_EC_gen("P-256")));
}

Certificate draft_certificate(const std::string& subject, EVP_PKEY* key, long serial) {
    Certificate certificate(must(X509_new()));
    X509* draft = certificate.get();
    must(X509_set_version(draft, X509_VERSION_3));
    must(ASN1_INTEGER_set(X509_get_serialNumber(draft), serial));
    must(X509_NAME_add_entry_by_NID(X509_get_subject_name(draft), NID_commonName, MBSTRING_UTF8,
                                    reinterpret_cast<const unsigned char*>(subject.c_str()), -1, -1, 0));
    must(X509_gmtime_adj(X509_getm_notBefore(draft), -seconds_in_a_day));
    must(X509_gmtime_adj(X509_getm_notAfter(draft), days_valid * seconds_in_a_day));
    must(X509_set_pubkey(draft, key));
    return certificate;
}

// Each extension is an id and its value as openssl.cnf would have it.
void sign_certificate(X509* certificate, X509* issuer, EVP_PKEY* issuers_key,
                      std::initializer_list<std::pair<int, std::string>> extensions) {
    must(X509_set_issuer_name(certificate, X509_get_subject_name(issuer)));
    X509V3_CTX context;
    X509V3_set_ctx(&context, issuer, certificate, nullptr, nullptr, 0);
    for (const auto& [id, value] : extensions) {
        const Owned<X509_EXTENSION, X509_EXTENSION_free> extension(
            must(X509V3_EXT_nconf_nid(nullptr, &context, id, value.c_str())));
        must(X509_add_ext(certificate, extension.get(), -1));
    }
    must(X509_sign(certificate, issuers_key, EVP_sha256()));
}

std::string text_in(BIO* memory) {
    char* text = nullptr;
    const long size = BIO_get_mem_data(memory, &text);
    return {text, static_cast<std::size_t>(size)};
}

std::string as_pem(X509* certificate) {
    const Owned<BIO, BIO_free> memory(must(BIO_new(BIO_s_mem())));
    must(PEM_write_bio_X509(memory.get(), certificate));
    return text_in(memory.get());
}

// PKCS#12 with no password. Java trusts only a certificate that has Oracle's attribute for it.
std::string as_java_keystore(X509* certificate) {
    STACK_OF(PKCS12_SAFEBAG)* bags = nullptr;
    STACK_OF(PKCS7)* safes = nullptr;
    PKCS12_SAFEBAG* bag = must(PKCS12_add_cert(&bags, certificate));
    must(PKCS12_add_friendlyname_asc(bag, "cordon", -1));
    const auto* any_use = reinterpret_cast<const unsigned char*>(OBJ_nid2obj(NID_anyExtendedKeyUsage));
    must(PKCS12_add1_attr_by_txt(bag, "2.16.840.1.113894.746875.1.1", V_ASN1_OBJECT, any_use, -1));
    must(PKCS12_add_safe(&safes, bags, -1, 0, nullptr));
    const Owned<PKCS12, PKCS12_free> store(must(PKCS12_add_safes(safes, 0)));
    sk_PKCS12_SAFEBAG_pop_free(bags, PKCS12_SAFEBAG_free);
    sk_PKCS7_pop_free(safes, PKCS7_free);
    const Owned<BIO, BIO_free> memory(must(BIO_new(BIO_s_mem())));
    must(i2d_PKCS12_bio(memory.get(), store.get()));
    return text_in(memory.get());
}

}  // namespace

Authority::Authority() : key_(make_key()) {
    // The name is random so that a client that has cached another run's CA does not confuse the two.
    std::array<unsigned char, 6> random{};
    must(RAND_bytes(random.data(), random.size()) == 1);
    const std::string name = "cordon run " + hexadecimal(std::string(random.begin(), random.end()));
    certificate_ = draft_certificate(name, key_.get(), next_serial_++);
    sign_certificate(certificate_.get(), certificate_.get(), key_.get(),
                     {{NID_subject_key_identifier, "hash"},
                      {NID_basic_constraints, "critical,CA:TRUE,pathlen:0"},
                      {NID_key_usage, "critical,keyCertSign,cRLSign"}});
}

Trust Authority::trust() const {
    return {as_pem(certificate_.get()), as_java_keystore(certificate_.get()), as_nss_database(certificate_.get())};
}

EVP_PKEY* Authority::server_key() {
    if (!server_key_) server_key_ = make_key();
    return server_key_.get();
}

Certificate Authority::issue(const std::string& host) {
    Certificate certificate = draft_certificate(host.substr(0, longest_common_name), server_key(), next_serial_++);
    sign_certificate(certificate.get(), certificate_.get(), key_.get(),
                     {{NID_subject_key_identifier, "hash"},
                      {NID_authority_key_identifier, "keyid:always"},
                      {NID_basic_constraints, "critical,CA:FALSE"},
                      {NID_key_usage, "critical,digitalSignature"},
                      {NID_ext_key_usage, "serverAuth"},
                      {NID_subject_alt_name, (policy::is_address(host) ? "IP:" : "DNS:") + host}});
    return certificate;
}

}  // namespace cordon::proxy
