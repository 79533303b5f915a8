// A stand-in for GitHub Actions that carries out one run of a workflow, with GitHub's own evaluator of expressions.
//
//     node runner.mjs < RUN.json        prints the concurrency group, and each job's result, outputs and log
//
// RUN has `workflow` (a path), `actions` (the folder of OWNER/cordon), `github`, `vars`, `secrets`, `environment`, and
// `prefix`, the words that start a program as the runner's user. Of other actions it plays the artifacts, the cache
// and the app's token. With `onlyFilter`, it only says whether the first job would start.
import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { load, modules } from "./packages.mjs";

const { Evaluator, Lexer, Parser, data } = await import(new URL("@actions/expressions/dist/index.js", modules));
const { truthy } = await import(new URL("@actions/expressions/dist/result.js", modules));
const run = JSON.parse(readFileSync(0, "utf8"));
const readYaml = (path) => load("yaml").parse(readFileSync(path, "utf8"));
const mapValues = (object, change) => Object.fromEntries(Object.entries(object ?? {}).map(([key, value]) => [key, change(value)]));
const always = { name: "always", minArgs: 0, maxArgs: 0, call: () => new data.BooleanData(true) };

function evaluate(expression, context) {
  const tree = new Parser(new Lexer(expression).lex().tokens, Object.keys(context), [always]).parse();
  return new Evaluator(tree, JSON.parse(JSON.stringify(context), data.reviver), new Map([["always", always]])).evaluate();
}

const expand = (value, context) => String(value).replace(/\$\{\{(.*?)\}\}/gs, (_, inner) => evaluate(inner, context).coerceString());
const expandEach = (object, context) => mapValues(object, (value) => expand(value, context));
const isDue = ({ if: condition = "true" }, allWentWell, context) =>
  (allWentWell || condition.includes("always()")) && truthy(evaluate(condition, context));

// Each job has a machine of its own, so only an artifact passes from one to the next.
class Job {
  log = "";

  constructor() {
    this.temp = `${run.environment.HOME}/work/temp`;
    this.environment = { ...run.environment, RUNNER_TEMP: this.temp, GITHUB_EVENT_NAME: run.github.event_name, GITHUB_RUN_ID: run.github.run_id };
    for (const file of ["OUTPUT", "PATH", "STEP_SUMMARY", "EVENT_PATH"]) this.environment[`GITHUB_${file}`] = `${this.temp}/${file}`;
    this.bash('rm -rf "$RUNNER_TEMP"; mkdir -p "$RUNNER_TEMP"; cat > "$GITHUB_EVENT_PATH"', {}, JSON.stringify(run.github.event));
  }

  bash(script, variables, input = "") {
    const [program, ...words] = [...run.prefix, "bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", script];
    const { status, stdout, stderr } = spawnSync(program, words, { input, cwd: run.environment.HOME, env: { ...this.environment, ...variables } });
    this.log += `${stdout}${stderr}`;
    return status === 0;
  }

  script(text, variables) {
    const ok = this.bash(`: > "$GITHUB_OUTPUT"; : > "$GITHUB_PATH"; : > "$GITHUB_STEP_SUMMARY"\n${text}`, variables);
    const lines = (name) => readFileSync(this.environment[name], "utf8").split("\n").filter(Boolean);
    this.environment.PATH = [...lines("GITHUB_PATH"), this.environment.PATH].join(":");
    return { ok, outputs: Object.fromEntries(lines("GITHUB_OUTPUT").map((line) => line.split(/=(.*)/))) };
  }

  composite(folder, given, variables, { github, runner }) {
    const action = readYaml(`${folder}/action.yml`);
    const inputs = { ...mapValues(action.inputs, (input) => expand(input.default ?? "", { github })), ...given };
    const context = { github, runner, inputs, steps: {} };
    const ok = this.steps(action.runs.steps, { ...variables, GITHUB_ACTION_PATH: folder }, context);
    return { ok, outputs: mapValues(action.outputs, ({ value }) => expand(value, context)) };
  }

  step(step, variables, context) {
    if (step.run) return this.script(expand(step.run, context), variables);
    const name = step.uses.split("@")[0];
    const given = expandEach(step.with, context);
    const artifact = { HERE: given.path, STORED: `${this.temp}/../artifacts/${run.github.run_id}/${given.name}` };
    if (name.startsWith("OWNER/cordon")) return this.composite(name.replace("OWNER/cordon", run.actions), given, variables, context);
    if (name === "actions/upload-artifact") return { ok: this.bash('[ ! -e "$HERE" ] || { mkdir -p "${STORED%/*}"; cp -r "$HERE" "$STORED"; }', artifact) };
    if (name === "actions/download-artifact") return { ok: this.bash('cp -r "$STORED" "$HERE"', artifact) };
    const cache = { HERE: given.path, STORED: `${run.environment.HOME}/cache` };
    if (name === "actions/cache/restore") return { ok: this.bash('[ ! -e "$STORED" ] || cp -a "$STORED" "$HERE"', cache) };
    // As on GitHub, what a stranger can set off may not write to the cache.
    if (name === "actions/cache/save") return { ok: run.github.event_name !== "workflow_dispatch" || this.bash('rm -rf "$STORED"; cp -a "$HERE" "$STORED"', cache) };
    if (name === "actions/create-github-app-token") return { ok: given["private-key"] !== "", outputs: { token: "app" } };
    throw new Error(`nothing here plays ${name}`);
  }

  steps(steps, variables, context) {
    let allWentWell = true;
    for (const step of steps) {
      if (!isDue(step, allWentWell, context)) continue;
      const { ok, outputs } = this.step(step, { ...variables, ...expandEach(step.env, context) }, context);
      context.steps[step.id] = { outputs };
      allWentWell &&= ok || Boolean(step["continue-on-error"]);
    }
    return allWentWell;
  }
}

const workflow = readYaml(run.workflow);
const shared = { github: run.github, vars: run.vars, secrets: run.secrets, inputs: run.github.event.inputs ?? {} };
const jobs = {};
for (const [name, definition] of Object.entries(workflow.jobs)) {
  const needs = Object.fromEntries([definition.needs ?? []].flat().map((one) => [one, jobs[one]]));
  jobs[name] = { result: "skipped", outputs: {} };
  if (!isDue(definition, Object.values(needs).every(({ result }) => result === "success"), { ...shared, needs })) continue;
  if (run.onlyFilter) {
    jobs[name].result = "started";
    break;
  }
  const job = new Job();
  const token = Object.values(definition.permissions).includes("write") ? "actions" : "read";
  const context = { ...shared, github: { ...run.github, token }, needs, runner: { temp: job.temp, arch: "X64" }, steps: {} };
  const ok = job.steps(definition.steps, expandEach(workflow.env, context), context);
  jobs[name] = { result: ok ? "success" : "failure", outputs: expandEach(definition.outputs, context), log: job.log };
}
console.log(JSON.stringify({ name: expand(workflow["run-name"], shared), ...expandEach(workflow.concurrency, shared), jobs }));
