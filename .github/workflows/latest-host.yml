name: Latest Claude Code

# The tests pin the host. This finds out when a new release changes what they rely on.
on:
  schedule:
    - cron: "17 5 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # The upgrade test builds an earlier release.
      - run: rustup update stable
      - run: |
          sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
          .ci/run
        env:
          CHECKREIN_CLAUDE_VERSION: latest
          CHECKREIN_CODEX_VERSION: latest
          CHECKREIN_COPILOT_VERSION: latest
