name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

jobs:
  linux:
    # Debian, because .ci/run installs its packages. The tests make sandboxes and mounts.
    runs-on: ubuntu-24.04
    container:
      image: rust:1-bookworm
      options: --privileged --init
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - uses: mamba-org/setup-micromamba@v2
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: .ci/run

  macos-and-windows:
    strategy:
      fail-fast: false
      matrix:
        os: [macos-15, windows-2025]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - run: cargo clippy --locked --all-targets -- -D warnings
      - run: cargo test --locked --lib
      - run: "cargo test --locked --test cli portable::"
      - if: runner.os == 'Windows'
        run: cargo test --locked --test cli on_sqlite
      # This is the first run with git on these systems.
      - run: cargo run --locked -- demo --fleet

  packages:
    if: startsWith(github.ref, 'refs/tags/v')
    needs: [linux, macos-and-windows]
    strategy:
      matrix:
        include:
          - { os: ubuntu-24.04, target: aarch64-unknown-linux-gnu }
          - { os: macos-15, target: x86_64-apple-darwin }
          - { os: windows-2025, target: x86_64-pc-windows-msvc }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - if: runner.os == 'Linux'
        run: pip install cargo-zigbuild ziglang
      - name: Check that the tag names this version
        shell: bash
        run: grep -Fx "version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml
      - run: rustup target add ${{ matrix.target }}
      - run: python packaging/build --out dist --target ${{ matrix.target }}
      - run: pip install --no-index --find-links dist batonlog
      - run: batonlog demo --fleet
      - uses: actions/upload-artifact@v4
        with:
          name: packages-${{ matrix.os }}
          path: dist
          if-no-files-found: error
