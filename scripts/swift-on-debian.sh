# shellcheck shell=bash
# Sourced after needs.sh: provides Debian's Swift compiler without touching the machine's own packages.
# The compiler needs the C library of its own Debian release, so it is unpacked into a root of its own.

SWIFT_SUITE=trixie
SWIFT_ROOT=${XDG_CACHE_HOME:-$HOME/.cache}/crank/swift-$SWIFT_SUITE

# Prints the address of the Debian mirror that this machine uses.
debian_mirror() {
  # shellcheck disable=SC2016 # apt expands this.
  apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p
}

# download_swift_packages DIR: leaves them in DIR/cache/archives.
download_swift_packages() {
  local mirror
  mirror=$(debian_mirror)
  [ -n "$mirror" ] || fail "apt knows no Debian mirror." "Run apt-get update or install Swift, then run this again."
  mkdir -p "$1/sources.list.d" "$1/state/lists/partial" "$1/cache/archives/partial"
  # With an empty list of installed packages, apt downloads every dependency.
  : >"$1/status"
  echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $SWIFT_SUITE main" >"$1/sources.list"
  local apt=(apt-get -qq -o "Dir::Etc::SourceList=$1/sources.list" -o "Dir::Etc::SourceParts=$1/sources.list.d"
    -o "Dir::State=$1/state" -o "Dir::State::status=$1/status" -o "Dir::Cache=$1/cache")
  "${apt[@]}" update
  "${apt[@]}" install --yes --download-only --no-install-recommends \
    swiftlang swiftlang-dev libc6-dev libstdc++-14-dev dash coreutils
}

# unpack_packages ROOT PACKAGE...
unpack_packages() {
  local root=$1 name package
  shift
  for name in bin lib lib64 sbin; do
    mkdir -p "$root/usr/$name"
    ln -s "usr/$name" "$root/$name"
  done
  for package in "$@"; do
    dpkg-deb --fsys-tarfile "$package" | tar -x --keep-directory-symlink -C "$root"
  done
}

need_debian_swift() {
  command -v apt-get >/dev/null || fail "swiftc is missing." "Install Swift, then run this again."
  need bwrap bubblewrap
  [ ! -d "$SWIFT_ROOT" ] || return 0
  local partial=$SWIFT_ROOT.partial
  echo "Downloading Debian's Swift compiler (550 MB) and unpacking it into $SWIFT_ROOT (2.5 GB)." >&2
  download_swift_packages "$partial/apt"
  rm -rf "$partial/root"
  unpack_packages "$partial/root" "$partial"/apt/cache/archives/*.deb
  mv "$partial/root" "$SWIFT_ROOT"
  rm -rf "$partial"
}

# in_swift_root DIR COMMAND...: of the machine's own files, the command sees only DIR.
in_swift_root() {
  bwrap --bind "$SWIFT_ROOT" / --proc /proc --dev /dev --tmpfs /tmp --bind "$1" "$1" --chdir "$1" \
    --setenv PATH /usr/bin --die-with-parent "${@:2}"
}
