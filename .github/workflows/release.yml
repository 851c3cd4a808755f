name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    strategy:
      matrix:
        include:
          - { os: ubuntu-22.04, target: x86_64-unknown-linux-gnu }
          - { os: ubuntu-22.04-arm, target: aarch64-unknown-linux-gnu }
          - { os: macos-15-intel, target: x86_64-apple-darwin }
          - { os: macos-15, target: aarch64-apple-darwin }
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install 1.100 --profile minimal
      - run: cargo +1.100 build --release --locked
      - name: Check the version, and pack
        env:
          NAME: misar-${{ github.ref_name }}-${{ matrix.target }}
        run: |
          test "$(target/release/misar --version)" = "misar ${GITHUB_REF_NAME#v}"
          mkdir -p "$NAME/completions"
          cp target/release/misar README.md CHANGELOG.md LICENSE "$NAME"
          "$NAME/misar" man > "$NAME/misar.1"
          for shell in bash zsh fish; do
            "$NAME/misar" completions "$shell" > "$NAME/completions/misar.$shell"
          done
          tar -czf "$NAME.tar.gz" "$NAME"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: "*.tar.gz"

  publish:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          sha256sum -- *.tar.gz > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --verify-tag --notes "CHANGELOG.md says what changed." -- *.tar.gz SHA256SUMS
