// The agent waits for the CA. OpenSSL's low-level calls make it without loading a provider, which would take longer
// than all the rest of a run's start.
#include "proxy/net/authority.hpp"

#include <openssl/ec.h>
#include <openssl/pem.h>
#include <openssl/pkcs12.h>
#include <openssl/rand.h>
#include <openssl/x509v3.h>
#include <sys/random.h>

#include <array>

#include "base/sha256.hpp"
#include "policy/hosts.hpp"
#include "proxy/net/openssl.hpp"

namespace cordon::proxy {
namespace {

using Certificate = Owned<X509, X509_free>;

constexpr long seconds_in_a_day = 24L * 60 * 60;
constexpr long days_valid = 90;

const unsigned char* bytes_of(std::string_view text) {
    return reinterpret_cast<const unsigned char*>(text.data());
}

template <typename Object, typename Encode>
std::string encoded(Object* object, Encode encode) {
    unsigned char* bytes = nullptr;
    const auto size = encode(object, &bytes);
    must(size > 0);
    std::string result(reinterpret_cast<char*>(bytes), size);
    OPENSSL_free(bytes);
    return result;
}

// OpenSSL's own generator lives in a provider.
void use_kernel_randomness() {
    static constexpr auto fill = [](unsigned char* out, int size) { return ::getrandom(out, size, 0) == size ? 1 : 0; };
    static const RAND_METHOD method{.bytes = fill, .pseudorand = fill, .status = [] { return 1; }};
    must(RAND_set_rand_method(&method));
}

std::shared_ptr<EC_KEY> make_curve_key() {
    std::shared_ptr<EC_KEY> key(must(EC_KEY_new_by_curve_name(NID_X9_62_prime256v1)), EC_KEY_free);
    must(EC_KEY_generate_key(key.get()));
    return key;
}

std::string public_point(const EC_KEY* key) {
    return encoded(key, i2o_ECPublicKey);
}

void add_extension(X509* certificate, int id, const std::string& value) {
    const Owned<X509_EXTENSION, X509_EXTENSION_free> extension(
        must(X509V3_EXT_nconf_nid(nullptr, nullptr, id, value.c_str())));
    must(X509_add_ext(certificate, extension.get(), -1));
}

std::string key_identifier(const EC_KEY* key) {
    return sha256(public_point(key)).substr(0, 40);
}

void set_common_name(X509_NAME* name, const std::string& text) {
    must(X509_NAME_add_entry_by_NID(name, NID_commonName, V_ASN1_UTF8STRING, bytes_of(text), -1, -1, 0));
}

Certificate draft_certificate(const std::string& subject, const std::string& issuer, const EC_KEY* key, long serial) {
    Certificate certificate(must(X509_new()));
    X509* draft = certificate.get();
    must(X509_set_version(draft, X509_VERSION_3));
    must(ASN1_INTEGER_set(X509_get_serialNumber(draft), serial));
    set_common_name(X509_get_subject_name(draft), subject);
    set_common_name(X509_get_issuer_name(draft), issuer);
    must(X509_gmtime_adj(X509_getm_notBefore(draft), -seconds_in_a_day));
    must(X509_gmtime_adj(X509_getm_notAfter(draft), days_valid * seconds_in_a_day));
    unsigned char* point = nullptr;
    const int point_size = must(i2o_ECPublicKey(key, &point));
    must(X509_PUBKEY_set0_param(X509_get_X509_PUBKEY(draft), OBJ_nid2obj(NID_X9_62_id_ecPublicKey), V_ASN1_OBJECT,
                                OBJ_nid2obj(NID_X9_62_prime256v1), point, point_size));
    add_extension(draft, NID_subject_key_identifier, "DER:0414" + key_identifier(key));
    return certificate;
}

std::string signature_of(const std::string& message, EC_KEY* key) {
    SHA256_CTX hash;
    std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
    must(SHA256_Init(&hash) && SHA256_Update(&hash, message.data(), message.size()) &&
         SHA256_Final(digest.data(), &hash));
    BIGNUM* nonce_inverse = nullptr;
    BIGNUM* nonce_point = nullptr;
    must(ECDSA_sign_setup(key, nullptr, &nonce_inverse, &nonce_point));
    const Owned<ECDSA_SIG, ECDSA_SIG_free> signature(
        ECDSA_do_sign_ex(digest.data(), digest.size(), nonce_inverse, nonce_point, key));
    BN_clear_free(nonce_inverse);
    BN_clear_free(nonce_point);
    return encoded(must(signature.get()), i2d_ECDSA_SIG);
}

void sign_certificate(X509* certificate, EC_KEY* key) {
    const ASN1_BIT_STRING* signature_field = nullptr;
    const X509_ALGOR* outer_algorithm = nullptr;
    X509_get0_signature(&signature_field, &outer_algorithm, certificate);
    for (const X509_ALGOR* algorithm : {outer_algorithm, X509_get0_tbs_sigalg(certificate)}) {
        must(X509_ALGOR_set0(const_cast<X509_ALGOR*>(algorithm), OBJ_nid2obj(NID_ecdsa_with_SHA256), V_ASN1_UNDEF,
                             nullptr));
    }
    const std::string signature = signature_of(encoded(certificate, i2d_re_X509_tbs), key);
    auto* bits = const_cast<ASN1_BIT_STRING*>(signature_field);
    must(ASN1_STRING_set(bits, signature.data(), static_cast<int>(signature.size())));
    // Every bit counts, trailing zeros too.
    bits->flags = ASN1_STRING_FLAG_BITS_LEFT;
}

std::string as_pem(X509* certificate) {
    const Owned<BIO, BIO_free> memory(must(BIO_new(BIO_s_mem())));
    must(PEM_write_bio_X509(memory.get(), certificate));
    char* text = nullptr;
    const long size = BIO_get_mem_data(memory.get(), &text);
    return {text, static_cast<std::size_t>(size)};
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
    return encoded(store.get(), i2d_PKCS12);
}

}  // namespace

Authority::Authority() {
    must(OPENSSL_init_crypto(OPENSSL_INIT_NO_LOAD_CONFIG | OPENSSL_INIT_NO_ATEXIT, nullptr));
    use_kernel_randomness();
    key_ = make_curve_key();
    name_ = "cordon run " + key_identifier(key_.get()).substr(0, 12);
    const Certificate certificate = draft_certificate(name_, name_, key_.get(), next_serial_++);
    add_extension(certificate.get(), NID_basic_constraints, "critical,CA:TRUE,pathlen:0");
    add_extension(certificate.get(), NID_key_usage, "critical,keyCertSign,cRLSign");
    sign_certificate(certificate.get(), key_.get());
    trust_ = {as_pem(certificate.get()), as_java_keystore(certificate.get())};
}

EVP_PKEY* Authority::server_key() {
    if (!server_key_) {
        server_curve_key_ = make_curve_key();
        server_key_.reset(must(EVP_PKEY_new()), EVP_PKEY_free);
        must(EVP_PKEY_set1_EC_KEY(server_key_.get(), server_curve_key_.get()));
    }
    return server_key_.get();
}

std::string Authority::issue(const std::string& host) {
    constexpr std::size_t longest_common_name = 64;
    server_key();
    const Certificate certificate =
        draft_certificate(host.substr(0, longest_common_name), name_, server_curve_key_.get(), next_serial_++);
    add_extension(certificate.get(), NID_basic_constraints, "critical,CA:FALSE");
    add_extension(certificate.get(), NID_key_usage, "critical,digitalSignature");
    add_extension(certificate.get(), NID_ext_key_usage, "serverAuth");
    add_extension(certificate.get(), NID_authority_key_identifier, "DER:30168014" + key_identifier(key_.get()));
    add_extension(certificate.get(), NID_subject_alt_name, (policy::is_address(host) ? "IP:" : "DNS:") + host);
    sign_certificate(certificate.get(), key_.get());
    return encoded(certificate.get(), i2d_X509);
}

}  // namespace cordon::proxy
