// The REST endpoints, each under its name in GitHub's description. They refuse what GitHub refuses.
import { Repository, need } from "./repository.mjs";
import { account, sameName } from "./world.mjs";

function text(body) {
  need(body?.trim(), 422, "Body cannot be blank");
  need([...body].length <= 65536, 422, "Body is too long (maximum is 65536 characters)");
  return body;
}

function commentJson({ reactions, ...fields }) {
  const count = (content) => reactions.filter((one) => one.content === content).length;
  return { ...fields, reactions: { total_count: reactions.length, rocket: count("rocket"), confused: count("confused") } };
}

const reviewJson = ({ edited, ...review }) => review;
const byId = (list, id) => need(list.find((one) => one.id === Number(id)), 404, "Not Found");
const issueComment = (world, id) => byId(world.items.flatMap((item) => item.comments), id);
const lineComment = (world, id) => byId(world.items.flatMap((item) => item.pull?.lineComments ?? []), id);
const inState = (item, query) => [item.state, "all"].includes(query.get("state") ?? "open");

function reactions(subjectOf) {
  return {
    GET: (call) => subjectOf(call).reactions.filter((one) => [null, one.content].includes(call.query.get("content"))),
    POST(call) {
      const given = { user: account(call.caller.login), content: call.body.content };
      const list = subjectOf(call).reactions;
      if (!list.some((one) => one.user.login === given.user.login && one.content === given.content)) list.push(given);
      return given;
    },
  };
}

function checkAnchor(world, item, commit, { path, line, start_line }) {
  const file = world.main.files(world.baseOf(item), commit).find((one) => one.filename === path);
  const hunks = [...(file?.patch ?? "").matchAll(/^@@ \S+ \+(\d+)(?:,(\d+))? @@/gm)];
  const inside = hunks.some(([, start, count]) => (start_line ?? line) >= Number(start) && line < Number(start) + Number(count ?? 1));
  need(inside && !(start_line >= line), 422, "Line could not be resolved");
}

function addLineComment({ world, caller }, item, { path, line, start_line, body }, root) {
  const stamp = world.stamp();
  const comment = { ...stamp, node_id: `PRRC_${stamp.id}`, user: account(caller.login), body: text(body), path, line, start_line };
  item.pull.lineComments.push(Object.assign(comment, { in_reply_to_id: root?.id }));
  if (!root) item.pull.threads.push({ id: `PRRT_${stamp.id}`, first: comment.node_id });
  item.updated_at = world.now();
  const fields = { action: "created", comment: commentJson(comment), pull_request: world.pullJson(item) };
  world.emit(caller, "pull_request_review_comment", fields);
  return commentJson(comment);
}

function createReview(call) {
  const { world, caller, body } = call;
  const item = world.pull(call.pull_number);
  const commit_id = body.commit_id ?? item.pull.head;
  need(body.event === "COMMENT" || caller.login !== item.user.login, 422, "Can not approve your own pull request");
  for (const comment of body.comments ?? []) checkAnchor(world, item, commit_id, comment);
  const state = { COMMENT: "COMMENTED", APPROVE: "APPROVED", REQUEST_CHANGES: "CHANGES_REQUESTED" }[body.event];
  const review = { id: world.stamp().id, user: account(caller.login), state, commit_id, submitted_at: world.now() };
  item.pull.reviews.push(Object.assign(review, { body: state === "APPROVED" ? (body.body ?? "") : text(body.body) }));
  for (const comment of body.comments ?? []) addLineComment(call, item, comment);
  item.updated_at = world.now();
  world.emit(caller, "pull_request_review", { action: "submitted", review, pull_request: world.pullJson(item) });
  return review;
}

function createPull({ world, caller, body }) {
  const [branch, owner = "acme"] = body.head.split(":").reverse();
  const source = world.repositories.get(`${owner}/shop`);
  need(source?.branches.has(branch) && world.main.branches.has(body.base), 422, "Validation Failed");
  need(source.branches.get(branch) !== world.main.branches.get(body.base), 422, "No commits between the branches");
  const twin = ({ state, pull }) => state === "open" && pull?.repository === source.name && pull.branch === branch;
  need(!world.items.some(twin), 422, "A pull request already exists");
  const pull = { repository: source.name, branch, base: body.base, draft: body.draft ?? false };
  Object.assign(pull, { allowsEdits: body.maintainer_can_modify ?? false, reviews: [], lineComments: [], threads: [] });
  return world.pullJson(world.open(caller, body, pull));
}

function comments(listsOf) {
  const all = (world) => world.items.flatMap(listsOf);
  return {
    list: { GET: ({ world, query }) => all(world).filter((one) => one.updated_at >= query.get("since")).map(commentJson) },
    one: {
      PATCH: ({ world, comment_id, body }) =>
        commentJson(Object.assign(byId(all(world), comment_id), { body: text(body.body), updated_at: world.now() })),
      DELETE({ world, comment_id }) {
        const comment = byId(all(world), comment_id);
        const list = world.items.map(listsOf).find((one) => one.includes(comment));
        list.splice(list.indexOf(comment), 1);
      },
    },
  };
}

const issueComments = comments((item) => item.comments);
const lineComments = comments((item) => item.pull?.lineComments ?? []);

function updateItem({ world, caller, body }, item) {
  if (body.title) world.record(caller, item, "renamed", { rename: { from: item.title, to: body.title } });
  if (body.title) item.title = body.title;
  if (body.body) Object.assign(item, { body: body.body, lastEditedAt: world.now() });
  if (body.base) world.record(caller, item, "retargeted");
  if (body.base) item.pull.base = need(world.main.branches.has(body.base) && body.base, 422, "Validation Failed");
  if (body.state) world.setState(caller, item, body.state, body.state_reason);
  return item;
}

function compare({ repository, basehead }) {
  const [base, head] = basehead.split("...").map((ref) => repository.commitOf(ref));
  const [ahead, behind] = [repository.isAncestor(base, head), repository.isAncestor(head, base)];
  const lines = repository.git(["rev-list", "--parents", `${base}..${head}`]).split("\n").filter(Boolean);
  return {
    status: ahead && behind ? "identical" : ahead ? "ahead" : behind ? "behind" : "diverged",
    commits: lines.map((line) => ({ parents: line.split(" ").slice(1).map((sha) => ({ sha })) })),
    files: repository.files(base, head),
  };
}

function putFile({ world, caller, repository, path, body }) {
  const parent = repository.commitOf(body.branch);
  const old = repository.file(parent, path);
  need(body.sha === (old && repository.blob(old)), 409, `${path} does not match ${body.sha}`);
  const tree = repository.tree(parent, [{ path, mode: "100644", sha: repository.blob(Buffer.from(body.content, "base64")) }]);
  world.moveBranch(caller, repository, body.branch, repository.commit(tree, [parent], body.message));
  return {};
}

function listIssues({ world, query }) {
  const passes = (name, test) => !query.has(name) || test(query.get(name));
  const wanted = (item) =>
    inState(item, query) &&
    passes("creator", (login) => item.user.login === login) &&
    passes("since", (time) => item.updated_at >= time) &&
    passes("labels", (name) => item.labels.includes(name));
  return world.items.filter(wanted).reverse().map((item) => world.issueJson(item));
}

export const endpoints = {
  "": { GET: ({ world }) => world.repositoryJson() },
  "/forks": {
    POST({ world, caller }) {
      const name = `${caller.login}/shop`;
      if (!world.repositories.has(name)) world.repositories.set(name, new Repository(world.root, name, world.main));
      return { full_name: name };
    },
  },
  "/collaborators/{username}/permission": {
    GET({ world, username }) {
      const role_name = world.role(username);
      return { role_name, permission: { maintain: "write", triage: "read", custom: "write" }[role_name] ?? role_name };
    },
  },
  "/labels": { GET: ({ world }) => world.settings.labels.map((name) => ({ name, description: null })) },
  "/activity": { GET: ({ repository, query }) => repository.activity.filter((one) => one.ref === query.get("ref")) },
  "/compare/{basehead}": { GET: compare },
  "/branches/{branch}": {
    GET: ({ world, repository, branch }) => ({
      commit: { sha: repository.commitOf(branch) },
      protected: world.settings.protected.includes(branch),
    }),
  },
  "/contents/{path}": {
    GET({ repository, path, query, accept }) {
      const bytes = need(repository.file(repository.commitOf(query.get("ref") ?? "main"), path), 404, "Not Found");
      return accept.includes("raw") ? bytes : { sha: repository.blob(bytes), content: bytes.toString("base64") };
    },
    PUT: putFile,
  },

  "/issues": { GET: listIssues, POST: ({ world, caller, body }) => world.issueJson(world.open(caller, body)) },
  "/issues/comments": issueComments.list,
  "/issues/comments/{comment_id}": issueComments.one,
  "/issues/comments/{comment_id}/reactions": reactions(({ world, comment_id }) => issueComment(world, comment_id)),
  "/issues/{issue_number}": {
    GET: ({ world, issue_number }) => world.issueJson(world.item(issue_number)),
    PATCH: (call) => call.world.issueJson(updateItem(call, call.world.item(call.issue_number))),
  },
  "/issues/{issue_number}/reactions": reactions(({ world, issue_number }) => world.item(issue_number)),
  "/issues/{issue_number}/comments": {
    GET: ({ world, issue_number }) => world.item(issue_number).comments.map(commentJson),
    POST({ world, caller, issue_number, body }) {
      const item = world.item(issue_number);
      item.comments.push({ ...world.stamp(), user: account(caller.login), body: text(body.body) });
      item.updated_at = world.now();
      const comment = commentJson(item.comments.at(-1));
      world.emit(caller, "issue_comment", { action: "created", comment, issue: world.issueJson(item) });
      return comment;
    },
  },
  "/issues/{issue_number}/labels": {
    POST({ world, caller, issue_number, body }) {
      for (const name of body.labels) world.addLabel(caller, world.item(issue_number), name);
      return [];
    },
  },
  "/issues/{issue_number}/labels/{name}": {
    DELETE({ world, caller, issue_number, name: wanted }) {
      const item = world.item(issue_number);
      const name = need(item.labels.find((one) => sameName(one, wanted)), 404, "Label does not exist");
      item.labels = item.labels.filter((one) => one !== name);
      world.record(caller, item, "unlabeled", { label: { name } });
      world.emitOn(caller, item, "unlabeled", { label: { name } });
      return [];
    },
  },

  "/pulls": {
    GET({ world, query }) {
      const hasHead = ({ pull }) => [null, `${pull.repository.split("/")[0]}:${pull.branch}`].includes(query.get("head"));
      return world.items.filter((item) => item.pull && inState(item, query) && hasHead(item)).reverse().map((item) => world.pullJson(item));
    },
    POST: createPull,
  },
  "/pulls/comments": lineComments.list,
  "/pulls/comments/{comment_id}": lineComments.one,
  "/pulls/comments/{comment_id}/reactions": reactions(({ world, comment_id }) => lineComment(world, comment_id)),
  "/pulls/{pull_number}": {
    GET: ({ world, pull_number }) => world.pullJson(world.pull(pull_number)),
    PATCH: (call) => call.world.pullJson(updateItem(call, call.world.pull(call.pull_number))),
  },
  "/pulls/{pull_number}/files": {
    GET: ({ world, pull_number }) => world.main.files(world.baseOf(world.pull(pull_number)), world.pull(pull_number).pull.head),
  },
  "/pulls/{pull_number}/merge": {
    PUT({ world, caller, pull_number, body }) {
      const item = world.pull(pull_number);
      need(!body.sha || body.sha === item.pull.head, 409, "Head branch was modified");
      return { sha: world.merge(caller, item, body.merge_method) };
    },
  },
  "/pulls/{pull_number}/reviews": { GET: ({ world, pull_number }) => world.pull(pull_number).pull.reviews.map(reviewJson), POST: createReview },
  "/pulls/{pull_number}/reviews/{review_id}": {
    PUT: ({ world, pull_number, review_id, body }) =>
      reviewJson(Object.assign(byId(world.pull(pull_number).pull.reviews, review_id), { body: text(body.body), edited: world.now() })),
  },
  "/pulls/{pull_number}/requested_reviewers": {
    POST({ world, pull_number, body }) {
      const item = world.pull(pull_number);
      item.pull.requested = [...(item.pull.requested ?? []), ...body.reviewers];
      return world.pullJson(item);
    },
  },
  "/pulls/{pull_number}/comments": { GET: ({ world, pull_number }) => world.pull(pull_number).pull.lineComments.map(commentJson) },
  "/pulls/{pull_number}/comments/{comment_id}/replies": {
    POST(call) {
      const item = call.world.pull(call.pull_number);
      const root = byId(item.pull.lineComments, call.comment_id);
      need(!root.in_reply_to_id, 422, "Replies to replies are not supported");
      return addLineComment(call, item, { ...root, body: call.body.body }, root);
    },
  },

  "/git/ref/{ref}": { GET: ({ repository, ref }) => ({ object: { sha: repository.commitOf(`refs/${ref}`) } }) },
  "/git/matching-refs/{ref}": {
    GET: ({ repository, ref }) => [...repository.branches.keys()].filter((one) => `heads/${one}`.startsWith(ref)).map((one) => ({ ref: `refs/heads/${one}` })),
  },
  "/git/blobs": { POST: ({ repository, body }) => ({ sha: repository.blob(Buffer.from(body.content, body.encoding)) }) },
  "/git/trees": { POST: ({ repository, body }) => ({ sha: repository.tree(body.base_tree, body.tree) }) },
  "/git/commits": { POST: ({ repository, body }) => ({ sha: repository.commit(body.tree, body.parents, body.message) }) },
  "/git/commits/{commit_sha}": {
    GET: ({ repository, commit_sha }) => ({ tree: { sha: repository.git(["rev-parse", `${commit_sha}^{tree}`]) } }),
  },
  "/git/refs": {
    POST({ world, caller, repository, body }) {
      const branch = body.ref.replace(/^refs\/heads\//, "");
      need(!repository.branches.has(branch), 422, "Reference already exists");
      world.moveBranch(caller, repository, branch, body.sha);
      return { ref: body.ref };
    },
  },
  "/git/refs/{ref}": {
    PATCH({ world, caller, repository, ref, body }) {
      need(body.force || repository.isAncestor(repository.commitOf(`refs/${ref}`), body.sha), 422, "Update is not a fast forward");
      world.moveBranch(caller, repository, ref.replace(/^heads\//, ""), body.sha);
      return { ref: `refs/${ref}` };
    },
    DELETE({ world, caller, repository, ref }) {
      need(repository.branches.has(ref.replace(/^heads\//, "")), 422, "Reference does not exist");
      repository.git(["update-ref", "-d", `refs/${ref}`]);
      world.noticePushes(caller, repository);
    },
  },

  "/actions/jobs/{job_id}/logs": { GET: ({ world, job_id }) => Buffer.from(byId(world.checks, job_id).output.text) },
  "/actions/runs": { GET: ({ world, query }) => ({ workflow_runs: world.otherRuns.filter((one) => one.head_sha === query.get("head_sha")) }) },
  "/actions/runs/{run_id}": { GET: ({ world, run_id }) => need(world.runs.get(run_id), 404, "Not Found") },
  "/actions/runs/{run_id}/cancel": {
    POST({ world, run_id }) {
      need(world.runs.get(run_id).status !== "completed", 409, "Cannot cancel a workflow run that is completed.");
      Object.assign(world.runs.get(run_id), { status: "completed", conclusion: "cancelled" });
    },
  },
  "/actions/workflows/{workflow_id}/runs": { GET: ({ world }) => ({ workflow_runs: [...world.runs.values()].reverse() }) },
  "/actions/workflows/{workflow_id}/dispatches": {
    POST({ world, caller, workflow_id, body }) {
      need(workflow_id === "cordon-bot.yml" && world.canWrite(caller), 404, "Not Found");
      const declared = ([name, value]) => ["command", "number", "request"].includes(name) && typeof value === "string";
      need(Object.entries(body.inputs).every(declared), 422, "Unexpected inputs provided");
      world.emit(caller, "workflow_dispatch", { inputs: body.inputs });
    },
  },
};
