// The proxy trusts what the system's OpenSSL trusts, however the distribution lays it out.
#include "base/fd.hpp"
#include "tests/proxy/upstream.hpp"
#include "tests/support/scene.hpp"

namespace cordon::test {
namespace {

using testing::HasSubstr;

// Runs `command` with an /etc that has no certificates but those that `layout` puts there.
Finished with_layout(const std::string& layout, const std::string& command) {
    Scene scene(Caller::root);
    Upstream upstream;
    upstream.on("*", R"({"json": {"data": []}})");
    scene.environment.merge(Variables{{"ANTHROPIC_API_KEY", "sk-ant-made-up-0123456789"},
                                      {"ANTHROPIC_BASE_URL", fmt::format("https://localhost:{}", upstream.port())},
                                      {"CA", scene.write("../ca.pem", read_file(upstream.ca_file(), 1 << 20))}});
    scene.write("../script", R"(
        mkdir ../upper ../work; mount -t overlay overlay -o lowerdir=/etc,upperdir=../upper,workdir=../work /etc
        rm -rf /etc/ssl/certs /etc/ssl/cert.pem /etc/pki
        hash=$(openssl x509 -hash -noout -in $CA).0
        put() { mkdir -p $(dirname $1); cp $CA $1; }
        link() { mkdir -p $(dirname $2); ln -s $1 $2; }
        )" + layout + "\n" + command);
    return scene.try_shell("unshare --mount bash -e ../script");
}

const std::string call_the_model = "cordon run --quiet --mode fix -- bash -c 'curl -s $ANTHROPIC_BASE_URL/v1/models'";

TEST(Certificates, EachDistributionsLayoutIsTrusted) {
    SKIP_UNLESS_ROOT();
    for (const char* layout : {
             "put /etc/ssl/certs/$hash",
             "put /etc/ssl/certs/ca-certificates.crt",
             // Red Hat and Amazon Linux
             "put /etc/pki/ca-trust/extracted/pem/b.pem; link /etc/pki/ca-trust/extracted/pem/b.pem "
             "/etc/pki/tls/cert.pem; "
             "mkdir /etc/pki/tls/certs; link ../pki/tls/certs /etc/ssl/certs",
             // Arch
             "put /etc/ca-certificates/extracted/cadir/a.pem; link ../../ca-certificates/extracted/cadir/a.pem "
             "/etc/ssl/certs/$hash",
             "link $CA /etc/ssl/certs/$hash",
             "put ~/certs/$hash; chmod 700 ~/certs; export SSL_CERT_DIR=/nonexistent:$HOME/certs",
         }) {
        const Finished run = with_layout(layout, "cordon doctor >&2; " + call_the_model);
        EXPECT_EQ(run.out, R"({"data": []})") << layout << run.err;
    }
}

TEST(Certificates, WithoutTheRootTheCallFailsAndDoctorSaysSo) {
    SKIP_UNLESS_ROOT();
    EXPECT_THAT(with_layout("put /etc/ssl/certs/unhashed.pem", call_the_model).out, HasSubstr("is not trusted"));
    const Finished doctor = with_layout("", "cordon doctor");
    EXPECT_EQ(doctor.status, 125);
    EXPECT_THAT(doctor.out, HasSubstr("FAIL  certificates  no authority is trusted"));
}

}  // namespace
}  // namespace cordon::test
