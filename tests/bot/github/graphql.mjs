// Runs each document against GitHub's real schema, so one that GitHub would refuse is refused here.
import { data, load } from "./packages.mjs";
import { repositoryNode } from "./nodes.mjs";
import { Refusal, need } from "./repository.mjs";

const { GraphQLInt, buildClientSchema, execute, parse, validate } = load("graphql");
// GitHub sends ids past 32 bits in fields of this type.
GraphQLInt.serialize = Number;

// Every test builds the schema, so it is cut to the mutations served here. That admits nothing new.
function servedSchema() {
  const { __schema } = data("@octokit/graphql-schema/schema.json");
  const mutation = __schema.types.find(({ name }) => name === "Mutation");
  const named = (type) => type.name ?? named(type.ofType);
  const others = mutation.fields.filter(({ name }) => !(name in roots({}, {})));
  const unused = new Set(others.flatMap(({ type, args }) => [type, ...args.map((one) => one.type)].map(named)));
  mutation.fields = mutation.fields.filter((field) => !others.includes(field));
  return buildClientSchema({ __schema: { ...__schema, types: __schema.types.filter(({ name }) => !unused.has(name)) } }, { assumeValid: true });
}

const schema = servedSchema();

function roots(world, caller) {
  const pullWith = (id) => {
    need(world.canWrite(caller), 403, "Resource not accessible by integration");
    return world.pull(need(id.match(/^PR_(\d+)$/), 404, `Could not resolve to a PullRequest: ${id}`)[1]);
  };
  return {
    viewer: { login: caller.login },
    repository: ({ owner, name }) => repositoryNode(world, caller, `${owner}/${name}`),
    convertPullRequestToDraft: ({ input }) => world.setDraft(caller, pullWith(input.pullRequestId), true),
    markPullRequestReadyForReview: ({ input }) => world.setDraft(caller, pullWith(input.pullRequestId), false),
    resolveReviewThread({ input }) {
      const item = world.items.find(({ pull }) => pull?.threads.some(({ id }) => id === input.threadId));
      need(world.canWrite(caller) || caller.login === item.user.login, 403, "Resource not accessible by integration");
      const thread = item.pull.threads.find(({ id }) => id === input.threadId);
      thread.resolver ??= caller.login;
      return { thread };
    },
    unresolveReviewThread({ input }) {
      const thread = world.items.flatMap(({ pull }) => pull?.threads ?? []).find(({ id }) => id === input.threadId);
      thread.resolver = null;
      return { thread };
    },
    enablePullRequestAutoMerge({ input }) {
      const item = pullWith(input.pullRequestId);
      need(world.mergeState(item) !== "clean", 422, "Pull request is in clean status");
      need([undefined, item.pull.head].includes(input.expectedHeadOid), 422, "Head branch was modified");
      item.pull.autoMerge = { by: caller.login, at: world.now(), method: input.mergeMethod.toLowerCase() };
      return {};
    },
    disablePullRequestAutoMerge({ input }) {
      const { pull } = pullWith(input.pullRequestId);
      need(pull.autoMerge, 422, "Can't disable auto-merge for this pull request");
      pull.autoMerge = undefined;
      return {};
    },
  };
}

const documents = new Map();

export function answerGraphql(world, caller, { query, variables }, report) {
  if (!documents.has(query)) {
    documents.set(query, parse(query));
    for (const fault of validate(schema, documents.get(query))) report(`GraphQL: ${fault.message}`);
  }
  const { data: found, errors } = execute({ schema, document: documents.get(query), rootValue: roots(world, caller), variableValues: variables });
  for (const { originalError, message } of errors ?? []) {
    if (!(originalError instanceof Refusal)) report(`GraphQL: ${message}`);
  }
  const type = ({ originalError }) => ({ 403: "FORBIDDEN", 404: "NOT_FOUND" })[originalError?.status] ?? "UNPROCESSABLE";
  return { data: found, errors: errors?.map((error) => ({ type: type(error), path: error.path, message: error.message })) };
}
