// The world as GraphQL's objects.
import { Refusal } from "./repository.mjs";

const bare = (login) => login.replace("[bot]", "");
const actor = (user) => user && { __typename: user.type === "Bot" ? "Bot" : "User", login: bare(user.login) };
const reactionNames = { "+1": "THUMBS_UP", "-1": "THUMBS_DOWN", rocket: "ROCKET", confused: "CONFUSED", eyes: "EYES" };
const eventTypes = { labeled: "LabeledEvent", unlabeled: "UnlabeledEvent", reopened: "ReopenedEvent", renamed: "RenamedTitleEvent", retargeted: "BaseRefChangedEvent" };
const absent = (what) => {
  throw new Refusal(404, `Could not resolve to ${what}`);
};

// One page of a list, as `first`, `after` and `last` choose it.
function connection(world, list, convert = (one) => one) {
  return ({ first, after, last }) => {
    if (!(first ?? last) || (first ?? last) > 100) throw new Error("a connection needs first or last, of at most 100");
    const start = last ? Math.max(0, list.length - last) : Number(after ?? 0);
    const nodes = list.slice(start, last ? undefined : start + Math.min(first, world.settings.pageSize)).map(convert);
    const end = start + nodes.length;
    return { nodes, edges: nodes, pageInfo: { hasNextPage: end < list.length, endCursor: nodes.length > 0 ? String(end) : null } };
  };
}

function words({ id, user, body, created_at, updated_at, reactions = [] }) {
  const group = ([content, name]) => ({ content: name, reactors: { totalCount: reactions.filter((one) => one.content === content).length } });
  return {
    fullDatabaseId: String(id),
    author: actor(user),
    body: body ?? "",
    createdAt: created_at,
    lastEditedAt: updated_at === created_at ? null : updated_at,
    reactionGroups: Object.entries(reactionNames).map(group),
  };
}

function event({ id, event: kind, actor: user, created_at, label, rename }) {
  return { __typename: eventTypes[kind], id: `E_${id}`, actor: actor(user), createdAt: created_at, label, previousTitle: rename?.from };
}

function thread(world, pull, { id, first, resolver }) {
  const root = pull.lineComments.find((one) => one.node_id === first);
  const comments = pull.lineComments.filter((one) => one === root || one.in_reply_to_id === root.id);
  // The type of resolvedBy is User, so an app cannot be named in it.
  const resolvedBy = resolver && !resolver.endsWith("[bot]") ? actor({ login: resolver }) : null;
  return { id, path: root.path, line: root.line, isResolved: Boolean(resolver), resolvedBy, comments: connection(world, comments, words) };
}

function check({ id, name, conclusion, app, workflow }) {
  const checkSuite = { id: `CS_${id}`, app, workflowRun: { event: "pull_request", workflow: { id: workflow } } };
  return { __typename: "CheckRun", databaseId: id, name, conclusion: conclusion?.toUpperCase(), checkSuite };
}

function commit(world, repository, { oid, message }) {
  const checks = world.checks.filter((one) => one.head_sha === oid);
  return {
    __typename: "Commit",
    oid,
    message,
    statusCheckRollup: checks.length > 0 ? { contexts: connection(world, checks, check) } : null,
    file: ({ path }) => ({ object: blob(repository, oid, path) ?? absent(`a file with the path ${path}`) }),
    history: (page) => connection(world, repository.log(oid))(page),
  };
}

function blob(repository, oid, path) {
  const bytes = repository.file(oid, path);
  return bytes && { __typename: "Blob", oid: () => repository.blob(bytes), byteSize: bytes.length, text: bytes.includes(0) ? null : String(bytes) };
}

function pullFields(world, item) {
  const { pull } = item;
  // As on GitHub, the first look after a push only starts the test merge.
  let known;
  const state = () => {
    known ??= pull.asked && item.state === "open" ? world.mergeState(item) : "unknown";
    pull.asked = true;
    return known;
  };
  const shown = (world.settings.headsLag && pull.previousHead) || pull.head;
  const commits = () => world.main.log(`${pull.baseAtClose ?? world.baseOf(item)}..${shown}`).toReversed();
  return {
    __typename: "PullRequest",
    id: `PR_${item.number}`,
    isDraft: pull.draft,
    mergeable: () => ({ unknown: "UNKNOWN", dirty: "CONFLICTING" })[state()] ?? "MERGEABLE",
    mergeStateStatus: () => state().toUpperCase(),
    maintainerCanModify: pull.allowsEdits,
    isCrossRepository: pull.repository !== world.main.name,
    headRefName: pull.branch,
    headRefOid: shown,
    headRef: { target: { __typename: "Commit", oid: pull.head } },
    headRepository: { nameWithOwner: pull.repository },
    baseRefName: pull.base,
    baseRefOid: pull.baseAtClose ?? world.baseOf(item),
    baseRef: { target: { __typename: "Commit", oid: world.baseOf(item) } },
    autoMergeRequest: pull.autoMerge && { enabledAt: pull.autoMerge.at },
    reviews: connection(world, pull.reviews, (one) => ({
      ...words({ created_at: one.submitted_at, updated_at: one.submitted_at, ...one, ...(one.edited && { updated_at: one.edited }) }),
      state: one.state,
      submittedAt: one.submitted_at,
      commit: { oid: one.commit_id },
    })),
    reviewThreads: connection(world, pull.threads, (one) => thread(world, pull, one)),
    closingIssuesReferences: connection(world, world.closedBy(item.body), (one) => itemNode(world, one)),
    commits: (page) => connection(world, commits(), (one) => ({ commit: commit(world, world.main, one) }))(page),
  };
}

function itemNode(world, item) {
  const closers = world.items.filter((one) => one.pull && one.state === "open" && world.closedBy(one.body).includes(item));
  return {
    __typename: "Issue",
    ...words(item),
    lastEditedAt: item.lastEditedAt,
    number: item.number,
    title: item.title,
    closed: item.state !== "open",
    repository: { nameWithOwner: world.main.name },
    labels: connection({ settings: { pageSize: 100 } }, item.labels, (name) => ({ name })),
    comments: connection(world, item.comments, words),
    timelineItems: connection(world, item.events.filter((one) => one.event in eventTypes), event),
    closedByPullRequestsReferences: connection(world, closers, (one) => itemNode(world, one)),
    ...(item.pull && pullFields(world, item)),
  };
}

function collaborators(world, { login, ...page }) {
  if (!world.settings.listsCollaborators) throw new Refusal(403, "You do not have permission to view repository collaborators.");
  const people = Object.entries(world.settings.roles).filter(([name]) => [undefined, name].includes(login) && !world.settings.inTeams.includes(name));
  const edge = ([name, role]) => ({ permission: (role === "custom" ? "write" : role).toUpperCase(), node: { login: name } });
  return connection(world, people, edge)(page);
}

// Of the owner's other repositories, the world knows the commits and what a test says of their pull requests.
function otherPull(world, repository, { number, head, mergeCommit, replaced = [], fromFork = false }) {
  const at = (oid) => commit(world, repository, { oid });
  return {
    number,
    merged: Boolean(mergeCommit),
    isCrossRepository: fromFork,
    headRefOid: head,
    mergeCommit: mergeCommit && at(mergeCommit),
    commits: connection(world, repository.log(`main..${head}`), ({ oid }) => ({ commit: at(oid) })),
    timelineItems: connection(world, replaced, (oid) => ({ __typename: "HeadRefForcePushedEvent", beforeCommit: at(oid) })),
  };
}

export function repositoryNode(world, caller, name) {
  const repository = world.visibleRepository(caller, name) ?? absent(`a Repository with the name ${name}`);
  const head = repository.branches.get("main");
  return {
    nameWithOwner: name,
    isInOrganization: true,
    url: `https://github.com/${name}`,
    defaultBranchRef: { name: "main", target: commit(world, repository, { oid: head }) },
    collaborators: (page) => collaborators(world, page),
    issueOrPullRequest: ({ number }) => itemNode(world, world.items[number - 1] ?? absent(`an issue or pull request ${number}`)),
    object: ({ expression }) => blob(repository, ...expression.split(/:(.*)/s)),
    pullRequests: connection(world, repository.pulls ?? [], (one) => otherPull(world, repository, one)),
  };
}
