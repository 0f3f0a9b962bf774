name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel, windows-2025]
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v4
      - run: rustup update stable
      - if: runner.os == 'Linux'
        run: |
          sudo apt-get update
          sudo apt-get install -y musl-tools
          rustup target add "$(uname -m)-unknown-linux-musl"
      - run: scripts/dist
      - name: Check that the tag is the version
        run: ls "target/dist/checkrein-${GITHUB_REF_NAME#v}.tgz"
      - name: Keep one copy of the npm package that is the same everywhere
        if: matrix.runner != 'ubuntu-24.04'
        run: rm "target/dist/checkrein-${GITHUB_REF_NAME#v}.tgz"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.runner }}
          path: target/dist/checkrein-*

  publish:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          path: dist
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" dist/* --repo "$GITHUB_REPOSITORY" --generate-notes
        env:
          GH_TOKEN: ${{ github.token }}

  npm:
    needs: publish
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/download-artifact@v4
        with:
          path: dist
          merge-multiple: true
      - uses: actions/setup-node@v4
        with:
          node-version: 22
          registry-url: https://registry.npmjs.org
      # The command comes last, so that nobody gets it without its binaries. What is there already is passed over, so
      # that the job can be run again.
      - run: |
          version=${GITHUB_REF_NAME#v}
          for package in ./dist/checkrein-*-"$version".tgz "./dist/checkrein-$version.tgz"; do
            name=$(tar -xzOf "$package" package/package.json | jq -r .name)
            [ -n "$(npm view "$name@$version" version 2>/dev/null)" ] || npm publish --access public "$package"
          done
        env:
          NODE_AUTH_TOKEN: ${{ secrets.NPM_TOKEN }}
