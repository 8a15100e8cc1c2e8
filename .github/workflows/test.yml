name: test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - name: Tests and linters
        run: scripts/test.sh
      - name: Demo
        run: scripts/demo.sh

  badge:
    runs-on: macos-latest
    steps:
      - uses: actions/checkout@v4
      - name: Build and test the menu bar badge
        run: scripts/test-badge.sh
