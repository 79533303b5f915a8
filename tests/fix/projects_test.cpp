// Real toolchains, with no policy. In each project a test fails, the agent mends the source, and the test passes.
#include <filesystem>

#include "tests/fix/fixing.hpp"

namespace cordon::test {
namespace {

class Projects : public Fixing {
protected:
    void expect_mended(const std::string& source, const std::string& test) {
        commit(":");
        fix(fmt::format("if {1}; then exit 9; fi; sed -i 's/a - b/a + b/' {0}; {1}", source, test));
        EXPECT_EQ(scene.shell("git status --short --ignored"), " M " + source + "\n");
    }
};

TEST_P(Projects, CMakeWithSanitizers) {
    scene.write(".gitignore", "build/\n");
    scene.write("CMakeLists.txt", R"(cmake_minimum_required(VERSION 3.20)
        project(sum CXX)
        add_executable(sum sum.cpp)
        enable_testing()
        add_test(NAME sum COMMAND sum))");
    // Until it is mended it reads past the array, which only the sanitizer notices.
    scene.write("sum.cpp", R"(int sum(int a, int b) { return a - b; }
        int main() { int* p = new int[2]{}; volatile int v = p[sum(1, -1)]; delete[] p; return v * 0; })");
    expect_mended("sum.cpp", R"(CXXFLAGS=-fsanitize=address,undefined cmake -B build -G Ninja &&
        cmake --build build && ctest --test-dir build --output-on-failure)");
}

TEST_P(Projects, Npm) {
    scene.environment["PATH"] += ":" + callers_path();
    scene.write(".gitignore", "node_modules/\n");
    scene.write("package.json", R"({"dependencies": {"sum": "file:sum"}, "scripts": {"test": "node --test"}})");
    scene.write("sum/package.json", R"({"name": "sum", "version": "1.0.0"})");
    scene.write("sum/index.js", "module.exports = (a, b) => a - b;");
    scene.write("sum.test.js", "require('assert').equal(require('sum')(1, 2), 3);");
    expect_mended(
        "sum/index.js",
        "{ test -d node_modules || npm install --install-links=false --offline --no-package-lock; } && npm test");
}

TEST_P(Projects, Python) {
    scene.write(".gitignore", "__pycache__/\n.venv/\n");
    scene.write("sum.py", "def add(a, b): return a - b\n");
    scene.write("test_sum.py", R"(import multiprocessing, unittest, sum
class Sum(unittest.TestCase):
    def test(self):
        with multiprocessing.Pool(2) as pool: self.assertEqual(pool.apply(sum.add, (1, 2)), 3)
)");
    expect_mended("sum.py", "rm -rf __pycache__; python3 -m venv --without-pip .venv && .venv/bin/python -m unittest");
}

TEST_P(Projects, Cargo) {
    SKIP_UNLESS_FULL_RUN();
    // Where the caller has rustup, the scene's home gets it too, so that a toolchain under a home is what runs.
    if (std::filesystem::exists(callers_home() + "/.rustup")) {
        scene.top.shell(
            fmt::format(R"(mkdir -p home/.cargo home/.rustup/toolchains; share() {{ cp -al "$@" || cp -a "$@"; }}
            share {0}/.cargo/bin home/.cargo; share {0}/.rustup/settings.toml home/.rustup
            share {0}/.rustup/toolchains/stable-* home/.rustup/toolchains; chown {1} home/.cargo home/.rustup)",
                        callers_home(), scene.uid()));
        scene.environment["PATH"] = scene.home() + "/.cargo/bin:" + scene.environment["PATH"];
    }
    scene.write(".gitignore", "target/\nCargo.lock\n");
    scene.write("Cargo.toml", "[package]\nname = 'sum'\nversion = '0.1.0'\nedition = '2021'\n");
    scene.write("src/lib.rs",
                "pub fn sum(a: i32, b: i32) -> i32 { a - b }\n#[test] fn adds() { assert_eq!(sum(1, 2), 3); }");
    expect_mended("src/lib.rs", "cargo test --offline");
}

TEST_P(Projects, Java) {
    SKIP_UNLESS_FULL_RUN();
    scene.write(".gitignore", "out/\n");
    scene.write("Sum.java", R"(public class Sum {
        static int sum(int a, int b) { return a - b; }
        public static void main(String[] arguments) { System.exit(sum(1, 2) == 3 ? 0 : 1); } })");
    expect_mended("Sum.java",
                  "javac -d out Sum.java && jar cfe out/sum.jar Sum -C out Sum.class && java -jar out/sum.jar");
}

FOR_EACH_CALLER(Projects);

}  // namespace
}  // namespace cordon::test
