#include "proxy/credentials/roots.hpp"

#include <fcntl.h>
#include <openssl/x509.h>

#include <algorithm>
#include <filesystem>

#include "base/error.hpp"
#include "base/fd.hpp"
#include "base/text.hpp"

namespace cordon::proxy {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t largest_root_file = 16 << 20;

// OpenSSL looks for "HASH.NUMBER", where the hash is of the certificate's subject.
std::vector<std::string> hashed_names_in(const std::string& folder) {
    std::vector<std::string> paths;
    std::error_code unreadable;
    for (const auto& entry : fs::directory_iterator(folder, unreadable)) {
        const std::string name = entry.path().filename();
        if (name.find('.') == 8 && name.find_first_not_of("0123456789abcdef.") == std::string::npos)
            paths.push_back(entry.path());
    }
    return paths;
}

std::vector<std::string> those_that_exist(std::initializer_list<const char*> paths) {
    std::vector<std::string> found;
    for (const char* path : paths) {
        std::error_code missing;
        const std::string real = fs::canonical(path, missing);
        if (!missing && std::ranges::count(found, real) == 0) found.push_back(real);
    }
    return found;
}

// These are read now, because the proxy's own user may not be allowed to. They are parsed when first needed.
std::string read_operators_roots(const Environment& environment) {
    std::string roots;
    if (const std::string path = environment.get_or("SSL_CERT_FILE", ""); !path.empty()) {
        const Fd file(check(::open(path.c_str(), O_RDONLY | O_CLOEXEC), "cannot open SSL_CERT_FILE, {}", path));
        roots = without_bom(read_all(file.get(), largest_root_file, "SSL_CERT_FILE"));
        if (!contains(roots, "CERTIFICATE-----")) fail("SSL_CERT_FILE, {}, holds no certificate in PEM form", path);
    }
    for (const std::string_view folder : split(environment.get("SSL_CERT_DIR").value_or(""), ':')) {
        for (const std::string& path : hashed_names_in(std::string(folder))) {
            if (const Fd file(::open(path.c_str(), O_RDONLY | O_CLOEXEC)); file)
                roots += "\n" + read_all(file.get(), largest_root_file, path);
        }
    }
    return roots;
}

}  // namespace

// The static build knows only the defaults of the system that built it, so the other distributions' are listed too.
Roots find_roots(const Environment& environment) {
    return {read_operators_roots(environment),
            those_that_exist({X509_get_default_cert_dir(), "/etc/ssl/certs", "/etc/pki/tls/certs"}),
            those_that_exist({X509_get_default_cert_file(),
                              "/etc/ssl/certs/ca-certificates.crt",                 // Debian
                              "/etc/ssl/cert.pem",                                  // Arch, Alpine
                              "/etc/pki/tls/cert.pem",                              // Red Hat, Amazon Linux
                              "/etc/pki/tls/certs/ca-bundle.crt",                   // the same
                              "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",  // Fedora
                              "/etc/ssl/ca-bundle.pem"})};                          // SUSE
}

std::vector<std::string> Roots::paths() const {
    std::vector<std::string> all = bundles;
    for (const std::string& folder : folders) std::ranges::move(hashed_names_in(folder), std::back_inserter(all));
    return all;
}

std::string describe(const Roots& roots) {
    std::vector<std::string> places;
    if (!roots.extra.empty()) places.emplace_back("SSL_CERT_FILE or SSL_CERT_DIR");
    std::ranges::copy_if(roots.folders, std::back_inserter(places),
                         [](const std::string& folder) { return !hashed_names_in(folder).empty(); });
    std::ranges::copy_if(roots.bundles, std::back_inserter(places), [](const std::string& bundle) {
        return contains(read_file(bundle, largest_root_file), "CERTIFICATE-----");
    });
    if (places.empty())
        fail("no authority is trusted, so HTTPS cannot work; install ca-certificates, or set SSL_CERT_FILE");
    return "from " + join(places, ", ");
}

}  // namespace cordon::proxy
