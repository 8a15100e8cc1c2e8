name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  archive:
    strategy:
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - name: Build the archive
        run: scripts/release.sh --tag "$GITHUB_REF_NAME" "$RUNNER_TEMP/archives"
      - name: Install it as a user would
        # The compiler is `false`, so an archive that is refused fails this step instead of being rebuilt.
        run: RUSTC=false scripts/install.sh --release-url "file://$RUNNER_TEMP/archives" --prefix "$RUNNER_TEMP/installed"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.os }}
          path: ${{ runner.temp }}/archives/*
          if-no-files-found: error

  publish:
    needs: archive
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          path: archives
          merge-multiple: true
      - name: Attach the archives to the release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        # A release that was made on the website exists before its tag is pushed.
        run: |
          if gh release view "$GITHUB_REF_NAME" >/dev/null 2>&1; then
            gh release upload --clobber "$GITHUB_REF_NAME" archives/*
          else
            gh release create --verify-tag --generate-notes "$GITHUB_REF_NAME" archives/*
          fi
