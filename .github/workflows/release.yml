# Builds the packages of a version on each system, tries them, and attaches them to a draft release.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          # The npm package is the same on every system, so it is packed once.
          - { system: ubuntu-24.04, packages: cli wheel wasm }
          - { system: macos-15, packages: cli wheel }
          - { system: windows-2025, packages: cli wheel }
    runs-on: ${{ matrix.system }}
    defaults:
      run:
        shell: bash
    env:
      # The ciphers for downloads are written in assembly, and Windows has no assembler for them.
      AWS_LC_SYS_PREBUILT_NASM: 1
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - uses: actions/setup-node@v5
        with:
          node-version: 22
      - run: rustup update stable && rustup default stable
      - run: cargo xtask dist ${{ matrix.packages }} --out dist
      - name: Train with the command, and predict with the wheel
        run: |
          mkdir trial && cd trial
          tar -xzf ../dist/fseb-*.tar.gz --strip-components=1
          { echo level,kind; for row in $(seq 0 99); do echo "$((row % 20)),k$((row % 20 / 10))"; done; } > known.csv
          ./fseb train known.csv --target kind --out model
          ./fseb export model --format web --out site
          python -m pip install ../dist/*.whl
          python -c "import fseb, pandas; assert list(fseb.load('model').predict(pandas.DataFrame({'level': [1, 18]}))) == ['k0', 'k1']"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.system }}
          path: dist/*

  wgpu:
    runs-on: ubuntu-24.04
    container: rust:1-bookworm
    steps:
      - uses: actions/checkout@v5
      - run: .ci/run wgpu

  release:
    if: github.ref_type == 'tag'
    needs: [build, wgpu]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          path: dist
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" dist/* --draft --repo "$GITHUB_REPOSITORY" --notes "See CHANGELOG.md."
        env:
          GH_TOKEN: ${{ github.token }}
