# Reviews each merge request. Set ANTHROPIC_API_KEY as a masked CI/CD variable.
review:
  # A runner with cordon and Claude Code installed, on which `cordon doctor` passes: a shell executor, or a container
  # with the rights in docs/reference/platforms.md.
  tags: [cordon]
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    GIT_DEPTH: "0"
  script:
    - mkdir cordon-report
    # A review has no shell, so the diff goes in with the prompt.
    - git diff "$CI_MERGE_REQUEST_DIFF_BASE_SHA" HEAD > cordon-report/merge-request.diff
    - >-
      cordon claude "Review this merge request, and list the bugs that it adds."
      --prompt-file cordon-report/merge-request.diff --out cordon-report/run > cordon-report/review.md
  after_script:
    - cordon audit show cordon-report/run --format html > cordon-report/report.html
  artifacts:
    when: always
    expose_as: review
    paths: [cordon-report/]
