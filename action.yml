name: cordon
description: Run a coding agent in a sandbox that keeps your tokens out of its reach, and get a report of all it tried.
branding:
  icon: shield
  color: blue

inputs:
  prompt:
    description: What the agent should do. With `command`, it goes to that command's standard input.
  agent:
    description: claude, codex or gemini.
    default: claude
  agent-version:
    description: The exact version of Codex or Gemini CLI to install, or none. The default is the one that cordon is tested with.
  provider:
    description: Whose models to reach. For Claude Code, anthropic, bedrock, vertex or foundry; with `command`, also openai or gemini.
  command:
    description: Another agent or program, on one line. Quotes group words; nothing is expanded and no shell runs it.
  mode:
    description: review or fix. The default is the policy's mode, else review.
  policy:
    description: A policy file's path in the repository. It is read from the default branch, never from the checkout.
  setup:
    description: A shell command that installs the dependencies first, in a sandbox of its own. It replaces the policy's.
  setup-hosts:
    description: Hosts or bundles for the set-up alone, separated by blanks, commas or lines.
  setup-key:
    description: The files that decide the set-up's result, one on each line. With them, the result is cached.
  check:
    description: A shell command that a fix's patch must pass, in a fresh sandbox. It replaces the policy's.
  instructions:
    description: A file for the agent's system prompt, also read from the default branch.
  schema:
    description: A JSON Schema that the agent's answer must fit, also read from the default branch.
  skills:
    description: A folder of skills on the runner. Check it out from a branch that you trust.
  model:
    description: The agent's model.
  effort:
    description: The effort level of Claude Code or Codex, such as low, medium or high.
  budget:
    description: The most to spend on the model, in US dollars. The default is the policy's, else 25.
  timeout:
    description: A time limit such as 20m. The default is the policy's, else 30m.
  allow-hosts:
    description: More hosts or bundles to allow, separated by blanks, commas or lines.
  workspace:
    description: The checkout, if it is not at the top of the job's workspace.
  apply:
    description: In fix mode, whether to apply the patch to the checkout. Later steps would then run the agent's code.
    default: "false"
  fail-on-deny:
    description: Whether to fail the step if anything was refused or withheld.
    default: "false"
  claude-version:
    description: The exact version of Claude Code to install, or none.
    default: 2.1.358
  install-only:
    description: Only put cordon, cordon-bot and the agent on the PATH.
    default: "false"
  build:
    description: The output of that name from an earlier job, so that a ref which is not a release is built only once.
  anthropic-api-key:
    description: An Anthropic API key.
  claude-code-oauth-token:
    description: A subscription's token, from `claude setup-token`.
  anthropic-auth-token:
    description: A bearer token for a compatible gateway.
  anthropic-base-url:
    description: That gateway's address.
  gateway-token:
    description: A Cloudflare AI Gateway token.
  gateway-account:
    description: The Cloudflare account's id.
  gateway-id:
    description: The Cloudflare gateway's id.
  anthropic-federation-rule-id:
    description: "The rule for Anthropic's federation, which needs no stored key. Give the job `id-token: write`."
  anthropic-organization-id:
    description: That rule's organization.
  anthropic-service-account-id:
    description: That rule's service account.
  aws-role-arn:
    description: "A role for Bedrock, which needs no stored key. Give the job `id-token: write`."
  aws-region:
    description: Bedrock's region.
  bedrock-api-key:
    description: An API key for Bedrock.
  vertex-project:
    description: The project on Vertex. The credentials come from an earlier google-github-actions/auth step.
  vertex-region:
    description: The region on Vertex.
  foundry-resource:
    description: The resource's name on Foundry.
  foundry-api-key:
    description: An API key for Foundry.
  openai-api-key:
    description: An API key for OpenAI or a compatible gateway.
  openai-base-url:
    description: That gateway's address.
  gemini-api-key:
    description: An API key for Gemini.
  github-token:
    description: The token for the agent's read-only GitHub requests, and for reading the default branch.
    default: ${{ github.token }}

outputs:
  result:
    description: The first 100,000 bytes of the agent's answer. The agent wrote it, so pass it on only through `env`.
    value: ${{ steps.report.outputs.result }}
  result-file:
    description: The path of the whole answer.
    value: ${{ steps.report.outputs.result-file }}
  patch:
    description: The path of changes.patch, or empty if nothing changed.
    value: ${{ steps.report.outputs.patch }}
  cost:
    description: What the model cost, in US dollars.
    value: ${{ steps.report.outputs.cost }}
  outcome:
    description: One word on how the run ended, such as ok, failed, budget or timeout.
    value: ${{ steps.report.outputs.outcome }}
  verified:
    description: true if there is a patch and it passed the check, else false.
    value: ${{ steps.report.outputs.verified }}
  check:
    description: The check's verdict in one word, such as verified, failed, already_failing or empty.
    value: ${{ steps.report.outputs.check }}
  changed-tests:
    description: true if the patch changes tests, or the command that the check runs, else false.
    value: ${{ steps.report.outputs.changed-tests }}
  log-tail:
    description: The end of the log of a failed set-up or check. Pass it on only through `env`.
    value: ${{ steps.report.outputs.log-tail }}
  digest:
    description: The audit's digest, for `cordon audit verify`.
    value: ${{ steps.report.outputs.digest }}
  run-folder:
    description: The folder with the audit, report.html and the patches.
    value: ${{ steps.run.outputs.run-folder }}
  sudo:
    description: The option --sudo if this runner needs it, else empty.
    value: ${{ steps.install.outputs.sudo }}
  build:
    description: The digest of the build, if this job built cordon from source. Pass it to later jobs as their input.
    value: ${{ steps.install.outputs.built }}

# No expression stands in a script: inputs travel only as variables.
runs:
  using: composite
  steps:
    - id: plan
      shell: bash
      env:
        CORDON_CLAUDE_VERSION: ${{ inputs.claude-version }}
        CORDON_BUILD: ${{ inputs.build }}
      run: exec "$GITHUB_ACTION_PATH/action/install.sh" plan >>"$GITHUB_OUTPUT"

    - if: steps.plan.outputs.restore == 'cache'
      uses: actions/cache/restore@v5
      with:
        path: ${{ steps.plan.outputs.folder }}
        key: ${{ steps.plan.outputs.key }}

    # If the artifact has expired, or the job has another system, the next step builds.
    - if: steps.plan.outputs.restore == 'artifact'
      continue-on-error: true
      uses: actions/download-artifact@v8
      with:
        path: ${{ steps.plan.outputs.folder }}
        name: ${{ steps.plan.outputs.key }}-${{ inputs.build }}

    - id: install
      shell: bash
      env:
        CORDON_CLAUDE_VERSION: ${{ inputs.claude-version }}
        CORDON_BUILD: ${{ inputs.build }}
        CORDON_AGENT: ${{ inputs.agent }}
        CORDON_AGENT_VERSION: ${{ inputs.agent-version }}
        CORDON_COMMAND: ${{ inputs.command }}
      run: exec "$GITHUB_ACTION_PATH/action/install.sh"

    # A build is saved now, and not at the job's end, when later steps may have changed it.
    - if: steps.install.outputs.built != ''
      uses: actions/cache/save@v5
      with:
        path: ${{ steps.plan.outputs.folder }}
        key: ${{ steps.plan.outputs.key }}

    # Many events may not write the cache, so this workflow's later jobs also get the build as an artifact.
    - if: steps.install.outputs.built != ''
      continue-on-error: true
      uses: actions/upload-artifact@v7
      with:
        path: ${{ steps.plan.outputs.folder }}
        name: ${{ steps.plan.outputs.key }}-${{ steps.install.outputs.built }}
        retention-days: 1

    - id: setups
      if: inputs.install-only != 'true'
      shell: bash
      env:
        INPUT_POLICY: ${{ inputs.policy }}
        INPUT_SETUP: ${{ inputs.setup }}
        INPUT_SETUP_FILES: ${{ inputs.setup-key }}
        INPUT_WORKSPACE: ${{ inputs.workspace }}
      run: exec "$GITHUB_ACTION_PATH/action/setups.sh" >>"$GITHUB_OUTPUT"

    # This restores the newest result. cordon itself decides whether it still fits.
    - if: steps.setups.outputs.key != ''
      uses: actions/cache/restore@v5
      with:
        path: ${{ steps.setups.outputs.folder }}
        key: ${{ steps.setups.outputs.key }}
        restore-keys: ${{ steps.setups.outputs.key }}

    - id: run
      if: inputs.install-only != 'true'
      shell: bash
      env:
        INPUT_PROMPT: ${{ inputs.prompt }}
        INPUT_AGENT: ${{ inputs.agent }}
        INPUT_PROVIDER: ${{ inputs.provider }}
        INPUT_COMMAND: ${{ inputs.command }}
        INPUT_MODE: ${{ inputs.mode }}
        INPUT_POLICY: ${{ inputs.policy }}
        INPUT_SETUP: ${{ inputs.setup }}
        INPUT_SETUP_HOSTS: ${{ inputs.setup-hosts }}
        # cordon would take a variable with KEY in its name for a secret.
        INPUT_SETUP_FILES: ${{ inputs.setup-key }}
        INPUT_CHECK: ${{ inputs.check }}
        INPUT_INSTRUCTIONS: ${{ inputs.instructions }}
        INPUT_SCHEMA: ${{ inputs.schema }}
        INPUT_SKILLS: ${{ inputs.skills }}
        INPUT_MODEL: ${{ inputs.model }}
        INPUT_EFFORT: ${{ inputs.effort }}
        INPUT_BUDGET: ${{ inputs.budget }}
        INPUT_TIMEOUT: ${{ inputs.timeout }}
        INPUT_ALLOW_HOSTS: ${{ inputs.allow-hosts }}
        INPUT_WORKSPACE: ${{ inputs.workspace }}
        INPUT_APPLY: ${{ inputs.apply }}
        INPUT_FAIL_ON_DENY: ${{ inputs.fail-on-deny }}
        INPUT_ANTHROPIC_API_KEY: ${{ inputs.anthropic-api-key }}
        INPUT_CLAUDE_CODE_OAUTH_TOKEN: ${{ inputs.claude-code-oauth-token }}
        INPUT_ANTHROPIC_AUTH_TOKEN: ${{ inputs.anthropic-auth-token }}
        INPUT_ANTHROPIC_BASE_URL: ${{ inputs.anthropic-base-url }}
        INPUT_CF_AIG_TOKEN: ${{ inputs.gateway-token }}
        INPUT_CF_ACCOUNT_ID: ${{ inputs.gateway-account }}
        INPUT_CF_GATEWAY_ID: ${{ inputs.gateway-id }}
        INPUT_ANTHROPIC_FEDERATION_RULE_ID: ${{ inputs.anthropic-federation-rule-id }}
        INPUT_ANTHROPIC_ORGANIZATION_ID: ${{ inputs.anthropic-organization-id }}
        INPUT_ANTHROPIC_SERVICE_ACCOUNT_ID: ${{ inputs.anthropic-service-account-id }}
        INPUT_AWS_ROLE_ARN: ${{ inputs.aws-role-arn }}
        INPUT_AWS_REGION: ${{ inputs.aws-region }}
        INPUT_AWS_BEARER_TOKEN_BEDROCK: ${{ inputs.bedrock-api-key }}
        INPUT_ANTHROPIC_VERTEX_PROJECT_ID: ${{ inputs.vertex-project }}
        INPUT_CLOUD_ML_REGION: ${{ inputs.vertex-region }}
        INPUT_ANTHROPIC_FOUNDRY_RESOURCE: ${{ inputs.foundry-resource }}
        INPUT_ANTHROPIC_FOUNDRY_API_KEY: ${{ inputs.foundry-api-key }}
        INPUT_OPENAI_API_KEY: ${{ inputs.openai-api-key }}
        INPUT_OPENAI_BASE_URL: ${{ inputs.openai-base-url }}
        INPUT_GEMINI_API_KEY: ${{ inputs.gemini-api-key }}
        INPUT_GH_TOKEN: ${{ inputs.github-token }}
        CORDON_CACHE_DIR: ${{ steps.setups.outputs.folder }}
        CORDON_SUDO: ${{ steps.install.outputs.sudo }}
      run: exec "$GITHUB_ACTION_PATH/action/run.sh"

    - id: report
      if: always() && steps.run.outputs.run-folder != ''
      shell: bash
      env:
        RUN_FOLDER: ${{ steps.run.outputs.run-folder }}
      run: exec "$GITHUB_ACTION_PATH/action/report.sh"

    # Only a result that was made from the default branch's own tree is saved.
    - if: always() && steps.report.outputs.setup-to-save != ''
      uses: actions/cache/save@v5
      with:
        path: ${{ steps.setups.outputs.folder }}
        key: ${{ steps.setups.outputs.key }}${{ steps.report.outputs.setup-to-save }}
