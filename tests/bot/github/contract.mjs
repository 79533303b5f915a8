// Holds each REST request, and each field of the stand-in's own replies, to GitHub's published description.
import { data, load } from "./packages.mjs";

const description = data("@octokit/openapi/generated/api.github.com.json");
const ajv = new (load("ajv"))({ strict: false, validateFormats: false, validateSchema: false, meta: false });
const follow = (node) => (node?.$ref ? follow(node.$ref.split("/").slice(1).reduce((at, key) => at[key], description)) : node);

// The schema with its references written out, and without what Ajv refuses in OpenAPI's dialect.
function plain(schema) {
  if (Array.isArray(schema)) return schema.map(plain);
  if (schema === null || typeof schema !== "object") return schema;
  const entries = Object.entries(follow(schema)).filter(([key]) => key !== "nullable" || follow(schema).type);
  return Object.fromEntries(entries.map(([key, value]) => [key, plain(value)]));
}

const branches = (schema) =>
  schema ? [schema, ...["oneOf", "anyOf", "allOf"].flatMap((key) => (schema[key] ?? []).map(follow).flatMap(branches))] : [];

function unknownFields(value, schemas, where) {
  const choices = schemas.map(follow).flatMap(branches);
  if (Array.isArray(value)) return value.flatMap((item) => unknownFields(item, choices.map((one) => one.items), where));
  if (value === null || typeof value !== "object" || !choices.some((one) => one.properties)) return [];
  return Object.entries(value).flatMap(([key, member]) => {
    const known = choices.map((one) => one.properties?.[key]).filter(Boolean);
    if (member === undefined) return [];
    return known.length > 0 ? unknownFields(member, known, `${where}.${key}`) : [`${where}.${key} is not in the description`];
  });
}

export class Operation {
  constructor(method, template) {
    this.described = description.paths[template]?.[method.toLowerCase()];
    if (!this.described) throw new Error(`GitHub has no ${method} ${template}`);
  }

  requestFaults(query, body) {
    const parameters = (this.described.parameters ?? []).map(follow);
    const faults = [];
    for (const [name, value] of query) {
      const schema = follow(parameters.find((one) => one.in === "query" && one.name === name)?.schema);
      if (!schema || (schema.enum && !schema.enum.includes(value))) faults.push(`bad parameter ${name}=${value}`);
    }
    const wanted = this.described.requestBody;
    if (body === undefined) return wanted?.required ? [...faults, "the body is missing"] : faults;
    if (!wanted) return [...faults, "it takes no body"];
    const schema = wanted.content["application/json"].schema;
    this.validate ??= ajv.compile(plain(schema));
    if (!this.validate(body)) faults.push(ajv.errorsText(this.validate.errors));
    return [...faults, ...unknownFields(body, [schema], "request")];
  }

  replyFaults(reply) {
    const successes = Object.entries(this.described.responses).filter(([status]) => status.startsWith("2"));
    return unknownFields(reply, successes.map(([, one]) => follow(one).content?.["application/json"]?.schema), "reply");
  }
}
