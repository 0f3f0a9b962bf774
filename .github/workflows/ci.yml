name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel, windows-2025]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - run: rustup update stable
      - if: runner.os == 'Linux'
        # Ubuntu otherwise keeps bubblewrap from making its namespaces.
        run: |
          sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
          .ci/run
      - if: runner.os == 'macOS'
        run: |
          brew install git-crypt git-lfs
          scripts/test
      - if: runner.os == 'Windows'
        # The end-to-end tests need a POSIX system, so here the packaged hook is fired instead.
        run: |
          cargo test --locked --workspace --exclude checkrein-tests
          scripts/dist
          tar -xzf target/dist/*.tar.gz -C target/dist --strip-components 1
          mkdir .harness
          touch .harness/STOP
          echo '{"tool_name": "Bash", "tool_input": {"command": "ls"}}' |
            target/dist/plugins/developer-safety/scripts/launch.exe kill-switch claude-code PreToolUse |
            grep '"continue":false'
