# Fails a pull request that changes what an agent's hooks do.
# Copy it to .github/workflows/, and replace OWNER and REF with hookproof's owner and a commit.
name: hooks
on:
  pull_request:
  push:
    branches: [main]
permissions:
  contents: read

jobs:
  gate:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 24
      - uses: OWNER/hookproof/ci/action@REF
        with:
          engine: codex
          baseline: baselines/codex.toml
          # To check your own build, add `bin: target/debug/codex`.
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: hookproof
          path: hookproof-results
