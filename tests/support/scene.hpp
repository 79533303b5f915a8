#pragma once

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "base/process.hpp"
#include "tests/support/folder.hpp"

namespace cordon::test {

enum class Caller { root, rootless };

// A caller with an empty home and a workspace, who runs the real cordon. A test program that uses it needs
// add_dependencies(NAME_tests cordon).
class Scene {
public:
    explicit Scene(Caller caller);

    [[nodiscard]] std::string home() const { return top / "home"; }
    [[nodiscard]] std::string workspace() const { return top / "workspace"; }
    [[nodiscard]] uid_t uid() const { return uid_; }

    // A bash script in the workspace, as the caller and unconfined, with a git identity. shell() throws on failure.
    std::string shell(const std::string& script) const;
    Finished try_shell(const std::string& script) const;
    // Writes below the workspace, or at an absolute path, as the caller; makes the parents; returns the path.
    std::string write(const std::string& path, std::string_view bytes) const;
    // Puts a program on the caller's PATH, within reach even if the source tree is not. Returns its path there.
    std::string install(const std::string& program, const std::string& name) const;
    void install_claude() const;

    // Any program, as the caller, in the workspace, with `environment`.
    [[nodiscard]] Command command(std::vector<std::string> arguments) const;
    Finished cordon(std::vector<std::string> arguments, std::string_view input = {}) const;
    // cordon run OPTIONS -- bash -c SCRIPT
    Finished run(std::vector<std::string> options, const std::string& script) const;

    // Of the latest run.
    [[nodiscard]] std::string run_folder() const;
    [[nodiscard]] nlohmann::json run_json() const;
    [[nodiscard]] std::vector<nlohmann::json> records(const std::string& event = "") const;

    TempFolder top;  // holds home/, workspace/ and bin/; the caller may write here
    Variables environment;

private:
    uid_t uid_;
};

// A fixture whose tests run as root and rootless:
//     class Review : public AsEachCaller {};  TEST_P(Review, ...) {...}  FOR_EACH_CALLER(Review);
class AsEachCaller : public testing::TestWithParam<Caller> {
protected:
    void SetUp() override;
    [[nodiscard]] bool as_root() const { return GetParam() == Caller::root; }

    Scene scene{GetParam()};
};

std::string caller_name(const testing::TestParamInfo<Caller>& info);

}  // namespace cordon::test

#define FOR_EACH_CALLER(fixture)                                                                              \
    INSTANTIATE_TEST_SUITE_P(As, fixture,                                                                     \
                             testing::Values(::cordon::test::Caller::root, ::cordon::test::Caller::rootless), \
                             ::cordon::test::caller_name)
