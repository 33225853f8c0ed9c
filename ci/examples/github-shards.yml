# One run over three machines, joined into one report.
# Copy it to .github/workflows/, and replace OWNER and REF with hookproof's owner and a commit.
name: hooks, sharded
on: pull_request
permissions:
  contents: read

jobs:
  shard:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 24
      - uses: OWNER/hookproof/ci/action@REF
        with:
          engine: gemini
          baseline: baselines/gemini.toml
          args: --shard ${{ matrix.shard }}/3
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: shard-${{ matrix.shard }}
          path: hookproof-results/results.json

  # Only the joined run can tell that a shard is missing, or that an entry names no case.
  gate:
    needs: shard
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          pattern: shard-*
      - run: cargo install --locked --git https://github.com/OWNER/hookproof --rev REF hookproof
      - run: hookproof report shard-*/results.json --baseline baselines/gemini.toml --format github
