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
        with:
          fetch-depth: 0 # The upgrade test builds an earlier release.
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
        # The end-to-end tests need a POSIX system. Here the npm packages are installed, which fires a hook.
        run: |
          cargo test --locked --workspace --exclude checkrein-tests
          scripts/dist
          npm install --prefix "$RUNNER_TEMP/npm" ./target/dist/*.tgz
          "$RUNNER_TEMP/npm/node_modules/.bin/checkrein" install
          rm -rf "$RUNNER_TEMP/npm"
          ~/.local/bin/checkrein uninstall
