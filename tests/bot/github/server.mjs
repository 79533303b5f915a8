// A stand-in for GitHub that keeps state: REST, GraphQL and git over HTTP, for the repository acme/shop.
//
//     node server.mjs FOLDER        prints its port, and keeps the repositories in FOLDER
//
// The token says who calls: "read", "actions" (GITHUB_TOKEN), "app" (cordon[bot]), "reader" (which
// also sees private repositories), or "user-LOGIN".
// Paths under /_/ steer it; see `controls`. Its clock moves on by a second with each change.
import { spawnSync } from "node:child_process";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import { Operation } from "./contract.mjs";
import { answerGraphql } from "./graphql.mjs";
import { Refusal, Repository, need } from "./repository.mjs";
import { endpoints } from "./rest.mjs";
import { World } from "./world.mjs";

const world = new World(process.argv[2]);
const violations = [];
const writes = [];
const requests = [];
const faults = [];

const controls = {
  settings: (body) => Object.assign(world.settings, body),
  // After the repository was changed on disk.
  settle: () => world.noticePushes({ login: "maya" }, world.main),
  wait: ({ seconds }) => (world.seconds += seconds),
  schedule: () => world.emit({ login: "maya" }, "schedule", { schedule: "23 */3 * * *" }),
  // Each of these gives what has gathered since it was last asked.
  webhooks: () => world.webhooks.splice(0),
  violations: () => violations.splice(0),
  writes: () => writes.splice(0),
  requests: () => requests.splice(0),
  // The next request whose "METHOD path" contains `match` gets `status` and `headers`, or loses a race with `git`.
  fault: (body) => faults.push(body),
  item: ({ number }) => world.item(number),
  ready: ({ number, by }) => world.setDraft({ login: by }, world.pull(number), false),
  // Reads or changes a run of the bot's workflow.
  run: ({ id, ...fields }) => Object.assign(world.runs.get(id), fields),
  // A run of another workflow that has no checks.
  otherRun({ number, ...fields }) {
    const defaults = { id: world.stamp().id, name: "CI", workflow_id: 1, event: "pull_request", status: "completed" };
    world.otherRuns.push({ ...defaults, head_sha: world.pull(number).pull.head, ...fields });
  },
  // Makes another repository of the owner, or notices what was pushed to it on disk.
  repository({ name, ...fields }) {
    if (!world.repositories.has(name)) world.repositories.set(name, new Repository(world.root, name));
    const repository = world.repositories.get(name);
    Object.assign(repository, fields, { branches: repository.readBranches() });
  },
  // Without a conclusion, the check is still running.
  check({ number, conclusion, name = "tests", log = "", workflow = "CI" }) {
    const head_sha = world.pull(number).pull.head;
    world.checks = world.checks.filter((one) => one.head_sha !== head_sha || one.name !== name || one.conclusion);
    const status = conclusion ? "completed" : "in_progress";
    world.checks.push({ id: world.stamp().id, name, workflow, head_sha, status, conclusion, app: { slug: "github-actions" }, output: { text: log } });
    // GitHub names no pull request for a fork's run.
    const pull_requests = world.pull(number).pull.repository === world.main.name ? [{ number, base: { repo: { id: 1 } } }] : [];
    const workflow_run = { head_sha, conclusion, event: "pull_request", pull_requests };
    if (conclusion) world.emit({ login: "cordon[bot]" }, "workflow_run", { action: "completed", workflow_run });
  },
};

const routes = Object.entries(endpoints).flatMap(([suffix, methods]) => {
  const template = `/repos/{owner}/{repo}${suffix}`;
  // Only a last part that names a file or a ref may hold slashes.
  const pattern = template.replace(/\{(path|ref|branch|basehead)\}$/, "(?<$1>.+)").replace(/\{(\w+)\}/g, "(?<$1>[^/]+)");
  return Object.entries(methods).map(([method, handle]) => ({
    method,
    handle,
    pattern: new RegExp(`^${pattern}$`),
    operation: new Operation(method, template),
  }));
});

function callerOf({ authorization = "" }) {
  const [scheme, value = ""] = authorization.split(" ");
  const token = scheme === "Basic" ? String(Buffer.from(value, "base64")).replace("x-access-token:", "") : value;
  if (token.startsWith("user-")) return { login: token.slice(5) };
  if (token === "reader") return { login: "reader", readOnly: true, seesPrivate: true };
  const login = { read: "github-actions[bot]", actions: "github-actions[bot]", app: "cordon[bot]" }[token];
  return { login: need(login, 401, "Bad credentials"), readOnly: token === "read" };
}

function paged(reply, url) {
  const key = reply?.workflow_runs && "workflow_runs";
  const list = key ? reply[key] : reply;
  if (!Array.isArray(list)) return { body: reply };
  const size = Math.min(Number(url.searchParams.get("per_page") ?? 30), world.settings.pageSize);
  const page = Number(url.searchParams.get("page") ?? 1);
  const part = list.slice((page - 1) * size, page * size);
  url.searchParams.set("page", String(page + 1));
  const headers = page * size < list.length ? { link: `<${url}>; rel="next", <${url}>; rel="last"` } : {};
  return { headers, body: key ? { ...reply, [key]: part } : part };
}

function answerRest(request, url, caller, body, report) {
  const route = routes.find(({ method, pattern }) => method === request.method && pattern.test(url.pathname));
  if (!route) report("no such endpoint");
  const parts = Object.entries(url.pathname.match(need(route, 404, "Not Found").pattern).groups);
  const names = Object.fromEntries(parts.map(([name, value]) => [name, decodeURIComponent(value)]));
  const wrong = route.operation.requestFaults(url.searchParams, body);
  wrong.forEach(report);
  need(wrong.length === 0, 422, `Invalid request: ${wrong}`);
  need(request.method === "GET" || !caller.readOnly, 403, "Resource not accessible by integration");
  const repository = need(world.visibleRepository(caller, `${names.owner}/${names.repo}`), 404, "Not Found");
  need(repository === world.main || !url.pathname.includes("/git/"), 404, "Not Found");
  const reply = route.handle({ ...names, world, caller, repository, body, query: url.searchParams, accept: request.headers.accept ?? "" });
  if (Buffer.isBuffer(reply)) return { body: reply };
  route.operation.replyFaults(reply).forEach(report);
  return reply === undefined ? { status: 204 } : paged(reply, url);
}

function answerGit(request, url, caller, input) {
  const repository = need(world.visibleRepository(caller, url.pathname.slice(1).split(".git/")[0]), 404, "Not Found");
  const pushes = request.url.includes("git-receive-pack");
  need(!pushes || world.mayPush(caller, repository), 403, "Write access to repository not granted");
  const { stdout } = spawnSync("git", ["-c", "uploadpack.allowAnySHA1InWant=true", "http-backend"], {
    input,
    maxBuffer: 1 << 28,
    env: {
      PATH: process.env.PATH,
      GIT_PROJECT_ROOT: world.root,
      GIT_HTTP_EXPORT_ALL: "1",
      GIT_PROTOCOL: request.headers["git-protocol"] ?? "",
      REMOTE_USER: caller.login,
      REQUEST_METHOD: request.method,
      PATH_INFO: url.pathname,
      QUERY_STRING: url.search.slice(1),
      CONTENT_TYPE: request.headers["content-type"] ?? "",
      HTTP_CONTENT_ENCODING: request.headers["content-encoding"] ?? "",
    },
  });
  if (pushes && request.method === "POST") world.noticePushes(caller, repository);
  const end = stdout.indexOf("\r\n\r\n");
  const type = String(stdout.subarray(0, end)).match(/^Content-Type: (.*)$/im)[1];
  return { headers: { "content-type": type }, body: stdout.subarray(end + 4) };
}

function answer(request, bytes) {
  const url = new URL(request.url, `http://${request.headers.host}`);
  const line = `${request.method} ${url.pathname}`;
  const isGit = url.pathname.includes(".git/") && !url.pathname.startsWith("/repos/");
  const body = bytes.length > 0 && !isGit ? JSON.parse(bytes) : undefined;
  if (url.pathname.startsWith("/_/")) return { body: controls[url.pathname.slice(3)](body) ?? {} };

  const caller = callerOf(request.headers);
  const at = faults.findIndex(({ match }) => `${line}${url.search}`.includes(match));
  const [{ git, status, headers }] = at >= 0 ? faults.splice(at, 1) : [{}];
  if (git) world.main.git(git);
  if (status) return { status, headers, body: { message: "Injected fault" } };
  const reads = request.method === "GET" || line.endsWith("git-upload-pack") || body?.query?.trim().startsWith("mutation") === false;
  if (caller.login.endsWith("[bot]")) requests.push(line);
  if (!reads) world.seconds += 1;
  if (!reads && caller.login.endsWith("[bot]")) writes.push(line);
  const report = (what) => violations.push(`${line}: ${what}`);
  if (isGit) return answerGit(request, url, caller, bytes);
  if (line === "POST /graphql" && !reads) need(!caller.readOnly, 403, "Resource not accessible by integration");
  if (line === "POST /graphql") return { body: answerGraphql(world, caller, body, report) };
  return answerRest(request, url, caller, body, report);
}

function answerOrRefuse(request, bytes) {
  try {
    const reply = answer(request, bytes);
    world.runAutoMerges();
    return reply;
  } catch (error) {
    if (!(error instanceof Refusal)) violations.push(error.stack);
    return { status: error.status ?? 500, body: { message: error.message } };
  }
}

const server = createServer(async (request, response) => {
  const { status = 200, headers, body } = answerOrRefuse(request, await buffer(request));
  response.writeHead(status, { "content-type": "application/json", date: new Date(world.seconds * 1000).toUTCString(), ...headers });
  response.end(Buffer.isBuffer(body) ? body : JSON.stringify(body));
});
server.keepAliveTimeout = 0;
server.listen(0, "127.0.0.1", () => console.log(server.address().port));
