#include "tests/adoption/runner.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "tests/support/machine.hpp"

namespace cordon::test {
namespace {

using nlohmann::json;

// Names, quoted strings, always(), ==, != and &&.
std::string evaluate(std::string_view expression, const Context& context) {
    expression = trim(expression);
    for (const std::string_view sign : {"&&", "==", "!="}) {
        const std::size_t at = expression.find(sign);
        if (at == std::string_view::npos) continue;
        const std::string left = evaluate(expression.substr(0, at), context);
        const std::string right = evaluate(expression.substr(at + 2), context);
        return (sign == "&&" ? left == "true" && right == "true" : (left == right) == (sign == "==")) ? "true"
                                                                                                      : "false";
    }
    if (expression == "always()") return "true";
    if (expression.starts_with('\'')) return std::string(expression.substr(1, expression.size() - 2));
    const auto found = context.find(std::string(expression));
    return found == context.end() ? "" : found->second;
}

std::string expand(const json& value, const Context& context) {
    std::string text = value.is_string() ? value.get<std::string>() : value.dump();
    for (std::size_t at = 0; (at = text.find("${{", at)) != std::string::npos;) {
        const std::size_t end = text.find("}}", at);
        const std::string result = evaluate(text.substr(at + 3, end - at - 3), context);
        text.replace(at, end + 2 - at, result);
        at += result.size();
    }
    return text;
}

Context expand_each(const json& step, const char* key, const Context& context) {
    Context values;
    const json object = step.value(key, json::object());
    for (const auto& [name, value] : object.items()) values[name] = expand(value, context);
    return values;
}

// NAME=VALUE, or NAME<<DELIMITER and lines up to that delimiter.
void read_outputs(const std::string& text, const std::string& prefix, Context& context) {
    const auto lines = split(text, '\n');
    for (std::size_t i = 0; i < lines.size(); ++i) {
        const std::string line(lines[i]);
        const std::size_t sign = line.find_first_of("=<");
        if (line.empty()) continue;
        std::string& value = context[prefix + line.substr(0, sign)];
        value = line.substr(sign + 1);
        if (line.at(sign) == '=') continue;
        std::vector<std::string> body;
        while (lines.at(++i) != line.substr(sign + 2)) body.emplace_back(lines[i]);
        value = join(body, "\n");
    }
}

std::string outputs_prefix(const json& step) {
    return "steps." + step.value("id", "") + ".outputs.";
}

}  // namespace

json read_yaml(const std::string& relative_source) {
    const Finished node = run_command(
        {{"node", "-p", R"(JSON.stringify(require("yaml").parse(fs.readFileSync(process.argv[1], "utf8"))))",
          source_path(relative_source)},
         {{"PATH", callers_path()}, {"NODE_PATH", tool_path("node_modules")}}});
    return json::parse(output_of(node, "read " + relative_source));
}

Runner::Runner(Scene& scene)
    : checkout(scene.home() + "/work/app/app"),
      action_folder(scene.home() + "/work/_actions/cordon"),
      scene_(scene),
      action_(read_yaml("action.yml")) {
    scene.environment["PATH"] = system_path;
    scene.environment.merge(Variables{{"CI", "true"},
                                      {"GITHUB_ACTIONS", "true"},
                                      {"GITHUB_ACTION_PATH", action_folder},
                                      {"GITHUB_REPOSITORY", "acme/app"},
                                      {"GITHUB_RUN_ID", "7"},
                                      {"GITHUB_WORKSPACE", checkout},
                                      {"GITHUB_OUTPUT", scene.top / "output"},
                                      {"GITHUB_PATH", scene.top / "path"},
                                      {"GITHUB_STEP_SUMMARY", scene.top / "summary"},
                                      {"RUNNER_TEMP", scene.home() + "/work/_temp"},
                                      {"RUNNER_TOOL_CACHE", scene.top / "toolcache"}});
    scene.shell(fmt::format(R"sh(
        chmod 750 ~; mkdir -p "$GITHUB_WORKSPACE" "$RUNNER_TEMP" "$GITHUB_ACTION_PATH" "$RUNNER_TOOL_CACHE" ../storage
        cd "$GITHUB_WORKSPACE"; git init -q; echo one > a.txt; git add .; git commit -qm first
        git config http.https://github.com/.extraheader "AUTHORIZATION: basic $(printf x-access-token:{} | base64 -w0)")sh",
                            github_token));
    scene.top.shell(fmt::format("tar -C '{}' --exclude ./build --exclude ./.git -c . | tar -x -C '{}' --no-same-owner",
                                source_path(""), action_folder));
}

void Runner::preinstall() const {
    scene_.install_claude();
    scene_.shell(fmt::format(R"sh(
        eval "$("$GITHUB_ACTION_PATH/action/install.sh" plan)"; cd "$RUNNER_TOOL_CACHE"
        mkdir -p cordon/{{$key,claude-{0}}}/bin; touch cordon/$key/complete
        ln -s "$(realpath ../bin)"/cordon* cordon/$key/bin; ln -s "$(realpath ../bin)"/claude cordon/claude-{0}/bin)sh",
                             expand(action_["inputs"]["claude-version"]["default"], {})));
}

void Runner::start_next_job() {
    scene_.shell(R"(rm -rf "$RUNNER_TOOL_CACHE"/* "$RUNNER_TEMP"/* "$GITHUB_ACTION_PATH"/build)");
}

std::string Runner::shell(const std::string& script) const {
    return scene_.shell("cd \"$GITHUB_WORKSPACE\"\n" + script);
}

void Runner::run_script(const json& step, JobResult& job) {
    scene_.shell("cd ..; : > output; : > path; : > summary");
    Command bash =
        scene_.command({"bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", expand(step["run"], job.context)});
    bash.folder = checkout;
    for (const auto& [name, value] : expand_each(step, "env", job.context)) bash.environment[name] = value;
    const Finished finished = run_command(bash);
    if (job.status == 0) job.status = finished.status;
    job.out += finished.out;
    job.err += finished.err;
    summary += scene_.top.read("summary");
    read_outputs(scene_.top.read("output"), outputs_prefix(step), job.context);
    const std::string added = scene_.top.read("path");
    for (const std::string_view folder : split(added, '\n')) {
        if (!folder.empty()) scene_.environment["PATH"].insert(0, std::string(folder) + ":");
    }
}

void Runner::run_action(const json& step, JobResult& job) {
    Context inputs;
    for (const auto& [name, input] : action_["inputs"].items()) {
        inputs["inputs." + name] = expand(input.value("default", json("")), {{"github.token", github_token}});
    }
    for (const auto& [name, value] : expand_each(step, "with", job.context)) inputs.at("inputs." + name) = value;
    for (const auto& [name, value] : expand_each(step, "env", job.context)) scene_.environment[name] = value;
    const JobResult inner = run_steps(action_["runs"]["steps"], inputs);
    job.status = inner.status;
    job.out += inner.out;
    job.err += inner.err;
    for (const auto& [name, output] : action_["outputs"].items()) {
        job.context[outputs_prefix(step) + name] = expand(output["value"], inner.context);
    }
}

void Runner::play_storage(const json& step, const Context& context) const {
    const std::string uses = step["uses"];
    const bool saves = contains(uses, "/save@") || contains(uses, "/upload-artifact@");
    if (!saves && !contains(uses, "/restore@") && !contains(uses, "/download-artifact@")) return;
    if (!may_write_cache && contains(uses, "/save@")) return;
    Context with = expand_each(step, "with", context);
    std::string stored = scene_.top / "storage/" + with["key"] + with["name"];
    if (with.contains("restore-keys"))
        stored = trim(scene_.shell("ls -dt " + stored + "* 2> /dev/null | head -1 || true"));
    scene_.shell(fmt::format("if [ -d '{0}' ]; then mkdir -p '{1}'; cp -a '{0}/.' '{1}'; fi",
                             saves ? with["path"] : stored, saves ? stored : with["path"]));
}

JobResult Runner::run_steps(const json& steps, Context context) {
    context["runner.temp"] = scene_.environment["RUNNER_TEMP"];
    JobResult job{.context = std::move(context)};
    for (const json& step : steps) {
        const std::string condition = step.value("if", "'true'");
        if ((job.status != 0 && !contains(condition, "always()")) || evaluate(condition, job.context) != "true")
            continue;
        if (step.contains("run")) {
            run_script(step, job);
        } else if (step["uses"] == "OWNER/cordon@v0") {
            run_action(step, job);
        } else {
            play_storage(step, job.context);
        }
    }
    return job;
}

JobResult Runner::use_action(const json& inputs) {
    return run_steps(json::array({{{"id", "cordon"}, {"uses", "OWNER/cordon@v0"}, {"with", inputs}}}), {});
}

}  // namespace cordon::test
