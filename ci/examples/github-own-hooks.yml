# Fails a pull request that breaks one of the project's own hooks.
# Copy it to .github/workflows/, and replace OWNER and REF with hookproof's owner and a commit.
name: own hooks
on:
  pull_request:
  push:
    branches: [main]
permissions:
  contents: read

jobs:
  hooks:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: OWNER/hookproof/ci/action@REF
        with:
          command: doctor
      - uses: OWNER/hookproof/ci/action@REF
        with:
          command: test
          args: --strict
          # For the real agent, set up Node, and add `engine: claude-code` and `live: true`.
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: hookproof
          path: hookproof-results
