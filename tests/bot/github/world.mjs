// What GitHub knows about one repository and its forks, and the rules by which that changes.
import { Repository, need } from "./repository.mjs";
import { data } from "./packages.mjs";

const examples = data("@octokit/webhooks-examples/api.github.com/index.json");
const isObject = (value) => value !== null && typeof value === "object" && !Array.isArray(value);

function overlay(real, ours) {
  if (!isObject(real) || !isObject(ours)) return ours;
  return { ...real, ...Object.fromEntries(Object.entries(ours).map(([key, value]) => [key, overlay(real[key], value)])) };
}

export const account = (login) => ({ login, type: login.endsWith("[bot]") ? "Bot" : "User" });
export const sameName = (a, b) => a.toLowerCase() === b.toLowerCase();

export class World {
  settings = {
    roles: { maya: "admin", wren: "write", tess: "triage" },
    labels: ["bug", "question", "area:cart"],
    protected: [],
    strictRules: false, // a merge needs an approval and finished checks, and a push dismisses approvals
    pageSize: 100,
    listsCollaborators: true,
    inTeams: [], // these have a role, and yet are not listed
    headsLag: false, // a pull request still shows the head that it had before the last push
    appsPushToForks: true, // where the fork allows edits by maintainers
  };
  items = [];
  checks = [];
  runs = new Map();
  otherRuns = []; // of workflows that have no checks
  webhooks = [];
  seconds = Date.parse("2026-03-02T09:00:00Z") / 1000;
  lastId = 5_000_000_000; // real ids no longer fit in 32 bits

  constructor(root) {
    this.root = root;
    this.main = new Repository(root, "acme/shop");
    this.repositories = new Map([[this.main.name, this.main]]);
  }

  now = () => new Date(this.seconds * 1000).toISOString().replace(".000", "");
  stamp = () => ({ id: ++this.lastId, created_at: this.now(), updated_at: this.now(), reactions: [] });
  role = (login) => this.settings.roles[login] ?? "read";
  canWrite = (caller) => (caller.login.endsWith("[bot]") ? !caller.readOnly : ["admin", "maintain", "write"].includes(this.role(caller.login)));
  item = (number) => need(this.items[number - 1], 404, "Not Found");
  pull = (number) => need(this.item(number).pull && this.item(number), 404, "Not Found");
  baseOf = (item) => this.main.branches.get(item.pull.base);

  repositoryJson() {
    return { id: 1, full_name: this.main.name, html_url: `https://github.com/${this.main.name}`, default_branch: "main" };
  }

  // A payload that GitHub really sent, with this world's values written over it.
  emit(caller, name, fields) {
    if (caller.login === "github-actions[bot]" && name !== "workflow_dispatch") return;
    const kin = examples.find((one) => one.name === name.replace("_target", ""))?.examples ?? [];
    const real = kin.find((one) => one.action === fields.action && !one.issue?.pull_request) ?? kin[0] ?? {};
    const payload = overlay(real, { ...fields, repository: this.repositoryJson(), sender: account(caller.login) });
    const run = String(++this.lastId);
    const number = fields.issue?.number ?? fields.pull_request?.number ?? fields.inputs?.number;
    this.runs.set(run, { id: Number(run), created_at: this.now(), status: "pending", display_title: `cordon-bot #${number}` });
    this.webhooks.push({ name, run, payload: structuredClone(payload) });
  }

  emitOn(caller, item, action, fields = {}) {
    item.updated_at = this.now();
    if (item.pull) this.emit(caller, "pull_request_target", { action, pull_request: this.pullJson(item), ...fields });
    else this.emit(caller, "issues", { action, issue: this.issueJson(item), ...fields });
  }

  record(caller, item, event, fields = {}) {
    item.events.push({ id: ++this.lastId, event, actor: account(caller.login), created_at: this.now(), ...fields });
  }

  open(caller, { title, body, labels }, pull) {
    const item = { ...this.stamp(), number: this.items.length + 1, title, body: body ?? null, user: account(caller.login) };
    this.items.push(Object.assign(item, { state: "open", labels: [], comments: [], events: [], pull }));
    if (pull) this.followHead(item);
    this.emitOn(caller, item, "opened");
    for (const name of labels ?? []) this.addLabel(caller, item, name);
    return item;
  }

  addLabel(caller, item, wanted) {
    if (!this.settings.labels.some((one) => sameName(one, wanted))) this.settings.labels.push(wanted);
    const name = this.settings.labels.find((one) => sameName(one, wanted));
    if (item.labels.includes(name)) return;
    item.labels.push(name);
    this.record(caller, item, "labeled", { label: { name } });
    this.emitOn(caller, item, "labeled", { label: { name } });
  }

  setState(caller, item, state, reason) {
    if (item.state === state) return;
    Object.assign(item, { state, state_reason: reason });
    if (item.pull) item.pull.baseAtClose = state === "open" ? undefined : this.baseOf(item);
    this.record(caller, item, state === "open" ? "reopened" : "closed");
    this.emitOn(caller, item, state === "open" ? "reopened" : "closed");
  }

  setDraft(caller, item, draft) {
    item.pull.draft = draft;
    this.emitOn(caller, item, draft ? "converted_to_draft" : "ready_for_review");
    return {};
  }

  closedBy(text) {
    const numbers = [...(text ?? "").matchAll(/\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):? +#(\d+)/gi)];
    return numbers.map(([, number]) => this.items[number - 1]).filter(Boolean);
  }

  // Only the token "reader" sees a private repository.
  visibleRepository(caller, name) {
    const repository = this.repositories.get(name);
    return repository?.isPrivate && !caller.seesPrivate ? undefined : repository;
  }

  followHead(item) {
    const source = this.repositories.get(item.pull.repository);
    item.pull.previousHead = item.pull.head;
    item.pull.head = source.branches.get(item.pull.branch);
    item.pull.asked = false;
    if (source === this.main) this.main.git(["update-ref", `refs/pull/${item.number}/head`, item.pull.head]);
    else this.main.git(["fetch", "--quiet", source.folder, `+${item.pull.branch}:refs/pull/${item.number}/head`]);
  }

  // Call after anything that may have moved a branch.
  noticePushes(caller, repository) {
    const before = repository.branches;
    repository.branches = repository.readBranches();
    for (const [branch, after] of repository.branches) {
      if (before.get(branch) === after) continue;
      const ref = `refs/heads/${branch}`;
      repository.activity.unshift({ ref, after, timestamp: this.now(), actor: account(caller.login) });
      if (repository === this.main && branch === "main") this.emit(caller, "push", { ref, after });
      for (const item of this.items.filter((one) => one.pull && one.state === "open")) {
        if (item.pull.base === branch) item.pull.asked = false;
        if (item.pull.repository === repository.name && item.pull.branch === branch) this.synchronize(caller, item);
      }
    }
  }

  synchronize(caller, item) {
    this.followHead(item);
    if (!this.canWrite(caller)) item.pull.autoMerge = undefined;
    for (const review of this.settings.strictRules ? item.pull.reviews : []) {
      if (review.state === "APPROVED") review.state = "DISMISSED";
    }
    this.emitOn(caller, item, "synchronize");
  }

  mayPush(caller, repository) {
    if (repository === this.main) return this.canWrite(caller);
    const invited = this.items.some(({ pull }) => pull?.repository === repository.name && pull.allowsEdits);
    return repository.name.startsWith(`${caller.login}/`) || (invited && this.canWrite(caller) && (this.settings.appsPushToForks || !caller.login.endsWith("[bot]")));
  }

  moveBranch(caller, repository, branch, sha) {
    need(this.mayPush(caller, repository), 403, "Resource not accessible by integration");
    const from = repository.branches.get(branch) ?? repository.branches.get("main");
    const workflows = repository.files(from, sha).some((file) => file.filename.startsWith(".github/workflows/"));
    need(!workflows || !caller.login.endsWith("[bot]"), 403, "refusing to allow a GitHub App to create or update workflow");
    repository.git(["update-ref", `refs/heads/${branch}`, sha]);
    this.noticePushes(caller, repository);
  }

  mergeState(item) {
    if (!this.main.merged(this.baseOf(item), item.pull.head)) return "dirty";
    if (item.pull.draft) return "draft";
    const latest = new Map(this.checks.map((check) => [check.head_sha + check.workflow + check.name, check]));
    const green = [...latest.values()].every((check) => check.head_sha !== item.pull.head || check.conclusion === "success");
    const approved = item.pull.reviews.some((review) => review.state === "APPROVED");
    if (this.settings.strictRules) return green && approved ? "clean" : "blocked";
    return green ? "clean" : "unstable";
  }

  merge(caller, item, method) {
    need(item.state === "open" && ["clean", "unstable"].includes(this.mergeState(item)), 405, "Pull Request is not mergeable");
    const [base, head] = [this.baseOf(item), item.pull.head];
    const message = `${item.title} (#${item.number})\n\n${item.body ?? ""}`;
    const sha = this.main.commit(this.main.merged(base, head), method === "merge" ? [base, head] : [base], message);
    Object.assign(item.pull, { merged_at: this.now(), autoMerge: undefined });
    this.setState(caller, item, "closed");
    this.main.git(["update-ref", `refs/heads/${item.pull.base}`, sha]);
    this.noticePushes(caller, this.main);
    for (const issue of this.closedBy(message)) this.setState(caller, issue, "closed", "completed");
    return sha;
  }

  runAutoMerges() {
    for (const item of this.items) {
      const request = item.pull?.autoMerge;
      if (request && this.mergeState(item) === "clean") this.merge({ login: request.by }, item, request.method);
    }
  }

  issueJson(item) {
    const { id, number, title, body, user, state, state_reason, created_at, updated_at } = item;
    return {
      ...{ id, number, title, body, user, state, state_reason, created_at, updated_at, node_id: `I_${number}` },
      labels: item.labels.map((name) => ({ name })),
      reactions: { total_count: item.reactions.length },
      ...(item.pull && { pull_request: { merged_at: item.pull.merged_at } }),
    };
  }

  pullJson(item) {
    const { reactions, pull_request, state_reason, ...common } = this.issueJson(item);
    const { pull } = item;
    return {
      ...common,
      node_id: `PR_${item.number}`,
      draft: pull.draft,
      merged_at: pull.merged_at ?? null,
      head: { ref: pull.branch, sha: pull.head, repo: { full_name: pull.repository } },
      base: { ref: pull.base, sha: this.baseOf(item), repo: { full_name: this.main.name } },
      auto_merge: pull.autoMerge ? { enabled_by: account(pull.autoMerge.by) } : null,
    };
  }
}
