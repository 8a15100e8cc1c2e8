#!/usr/bin/env bash
# Builds the macOS menu bar badge. With --install it also starts now and at each login.
set -euo pipefail

absolute() {
  case $1 in /*) echo "$1" ;; *) echo "$PWD/$1" ;; esac
}

crank_home=$(absolute "${CRANK_HOME:-$HOME/.crank}")
alerts=$(absolute "${CRANK_ALERTS_DIR:-$crank_home/alerts}")
installed=$crank_home/crank-badge
plist=$HOME/Library/LaunchAgents/crank.badge.plist
domain=gui/$(id -u)

cd "$(dirname "$0")/.."
. scripts/needs.sh
built=$PWD/swift/.build/release/crank-badge

build() {
  command -v swiftc >/dev/null || fail "swiftc is missing." "Run xcode-select --install, then run this again."
  # The package manager does not work in every install of the command line tools; the compiler alone is enough.
  if ! swift build -c release --package-path swift >&2; then
    mkdir -p "$(dirname "$built")"
    swiftc -O -o "$built" swift/Sources/CrankBadge/*.swift >&2
  fi
}

# Escapes a path for XML, and then for the right side of sed's s command.
for_plist() {
  printf '%s\n' "$1" | sed -e 's/&/\&amp;/g' -e 's/</\&lt;/g' -e 's/[\\&|]/\\&/g'
}

uninstall() {
  launchctl bootout "$domain/crank.badge" 2>/dev/null || true
  rm -f "$plist" "$installed"
}

install_and_start() {
  uninstall
  mkdir -p "$crank_home" "$(dirname "$plist")"
  cp "$built" "$installed"
  sed -e "s|@PROGRAM@|$(for_plist "$installed")|" -e "s|@ALERTS@|$(for_plist "$alerts")|" \
    swift/crank.badge.plist >"$plist"
  launchctl bootstrap "$domain" "$plist"
}

case "$*" in
  '' | --install | --uninstall) ;;
  *)
    echo "usage: scripts/build-badge.sh [--install | --uninstall]" >&2
    exit 2
    ;;
esac
[ "$(uname -s)" = Darwin ] ||
  fail "The menu bar badge is for macOS." "For another bar, use: crank-alert status --format waybar"

case "$*" in
  --uninstall) uninstall ;;
  --install)
    build
    install_and_start
    echo "$installed"
    ;;
  *)
    build
    echo "$built"
    ;;
esac
