# Records the latest release of each agent, and builds the page, the badges and a list of changes.
name: nightly
on:
  schedule:
    - cron: "23 3 * * *"
  workflow_dispatch:
permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-latest
    outputs:
      agents: ${{ steps.list.outputs.agents }}
    steps:
      - uses: actions/checkout@v4
      - run: cargo build --release --locked
      - id: list
        run: echo "agents=$(ci/nightly agents)" >>"$GITHUB_OUTPUT"
      - uses: actions/upload-artifact@v4
        with:
          name: hookproof
          path: target/release/hookproof

  record:
    needs: build
    runs-on: ubuntu-latest
    timeout-minutes: 300
    strategy:
      fail-fast: false
      matrix:
        agent: ${{ fromJSON(needs.build.outputs.agents) }}
    env:
      AGENT: ${{ matrix.agent }}
      HOOKPROOF: ${{ github.workspace }}/target/hookproof
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2
      - uses: actions/download-artifact@v4
        with:
          name: hookproof
          path: target
      # Ubuntu's images forbid the user namespaces that confine an agent.
      - run: sudo sysctl --ignore --write kernel.apparmor_restrict_unprivileged_userns=0
      - run: chmod +x "$HOOKPROOF" && ci/nightly record "$AGENT" tonight
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: results-${{ matrix.agent }}
          path: tonight

  site:
    needs: [build, record]
    # An agent that could not be recorded is news too.
    if: ${{ !cancelled() && needs.build.result == 'success' }}
    runs-on: ubuntu-latest
    env:
      HOOKPROOF: ${{ github.workspace }}/target/hookproof
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          name: hookproof
          path: target
      - uses: actions/download-artifact@v4
        with:
          pattern: results-*
          merge-multiple: true
          path: tonight
      - run: chmod +x "$HOOKPROOF" && ci/nightly site tonight site
      - run: cat site/changes.md >>"$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-pages-artifact@v3
        with:
          path: site

  publish:
    needs: site
    if: ${{ !cancelled() && needs.site.result == 'success' && vars.PUBLISH_PAGES == 'true' }}
    runs-on: ubuntu-latest
    environment: github-pages
    permissions:
      pages: write
      id-token: write
    steps:
      - uses: actions/deploy-pages@v4
