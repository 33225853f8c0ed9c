# A gate on merge requests, and a nightly run against the latest agents.
# Copy it into .gitlab-ci.yml, replace OWNER and REF with hookproof's owner and a commit, and add
# a pipeline schedule. The runner must allow user namespaces, or agents run unconfined.
stages: [build, test]

build-hookproof:
  stage: build
  image: rust:1-bookworm
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event" || $CI_PIPELINE_SOURCE == "schedule"
  cache:
    key: hookproof-REF
    paths: [.hookproof-install]
  script:
    - cargo install --locked --git https://github.com/OWNER/hookproof --rev REF --root .hookproof-install hookproof
  artifacts:
    paths: [.hookproof-install/bin]
    expire_in: 1 day

.hooks:
  stage: test
  image: node:24-bookworm
  script:
    - export PATH="$PWD/.hookproof-install/bin:$PATH"
    - hookproof engines install "$ENGINE${VERSION:+@$VERSION}"
    - hookproof run --engine "$ENGINE" --baseline "baselines/$ENGINE.toml"
      --output junit.xml --output results.json --output report.html
  artifacts:
    when: always
    paths: [results.json, report.html]
    reports:
      junit: junit.xml

gate:
  extends: .hooks
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    ENGINE: codex

nightly:
  extends: .hooks
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule"
  variables:
    VERSION: latest
  parallel:
    matrix:
      # Add droid if the runner allows user namespaces. It refuses to run unconfined.
      - ENGINE: [claude-code, codex, copilot, gemini, opencode, pi, qwen]
