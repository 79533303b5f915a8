# A fix that installs from a private registry, tests against PostgreSQL, and uses the team's private skills.
name: Node
on:
  workflow_dispatch:
    inputs:
      task:
        description: What to fix
        required: true
permissions:
  contents: read
jobs:
  fix:
    runs-on: ubuntu-24.04
    services:
      postgres:
        image: postgres:17
        env:
          POSTGRES_PASSWORD: postgres
        ports: ["5432:5432"]
        options: --health-cmd pg_isready --health-interval 2s --health-retries 15
    steps:
      - uses: actions/checkout@v6
        with:
          path: app
      - uses: actions/checkout@v6
        with:
          repository: acme/skills
          token: ${{ secrets.SKILLS_READ_TOKEN }}
          path: skills
      - uses: actions/setup-node@v6
        with:
          node-version: 22
      - id: cordon
        uses: OWNER/cordon@v0
        env:
          NPM_TOKEN: ${{ secrets.NPM_TOKEN }}
        with:
          workspace: app
          policy: .github/cordon-policy.json
          skills: skills
          prompt: ${{ inputs.task }}
          anthropic-api-key: ${{ secrets.ANTHROPIC_API_KEY }}
      - if: always() && steps.cordon.outputs.run-folder != ''
        uses: actions/upload-artifact@v7
        with:
          name: cordon-run
          path: ${{ steps.cordon.outputs.run-folder }}
