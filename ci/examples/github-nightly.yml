# Turns red on the day that a new release of an agent changes what its hooks do.
# Copy it to .github/workflows/, and replace OWNER and REF with hookproof's owner and a commit.
name: hooks, nightly
on:
  schedule:
    - cron: "17 4 * * *"
  workflow_dispatch:
permissions:
  contents: read

jobs:
  latest:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        engine: [claude-code, codex, copilot, droid, gemini, opencode, pi, qwen]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 24
      - uses: OWNER/hookproof/ci/action@REF
        with:
          engine: ${{ matrix.engine }}
          version: latest
          baseline: baselines/${{ matrix.engine }}.toml
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: ${{ matrix.engine }}
          path: hookproof-results
