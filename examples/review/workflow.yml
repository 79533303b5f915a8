# Reviews each pull request. The answer is in the step's log, and the report in the job's summary.
name: Review
on: pull_request
permissions:
  contents: read
  pull-requests: read
jobs:
  review:
    # A fork's pull request gets no secrets.
    if: github.event.pull_request.head.repo.full_name == github.repository
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v6
      - uses: OWNER/cordon@v0
        with:
          prompt: Review pull request ${{ github.event.number }} of ${{ github.repository }}, and list the bugs that it adds.
          anthropic-api-key: ${{ secrets.ANTHROPIC_API_KEY }}
