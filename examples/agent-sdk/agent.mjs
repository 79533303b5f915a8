import { query } from "@anthropic-ai/claude-agent-sdk";

const options = {
  // Without this, the SDK runs the checkout's hooks and MCP servers.
  settingSources: [],
  // cordon's policy decides which tools run.
  permissionMode: "bypassPermissions",
  allowDangerouslySkipPermissions: true,
};

for await (const message of query({ prompt: process.argv[2], options })) {
  if (message.type !== "result") continue;
  console.log(message.result);
  process.exitCode = message.is_error ? 1 : 0;
}
