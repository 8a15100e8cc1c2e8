# shellcheck shell=bash disable=SC2034
# Sourced at the top of the checkout, after archive.sh: builds binaries that are meant for other machines.

# build_dist CARGO_ARGUMENT...: sets `target`, and `built` to the directory of the binaries. On Linux they are static.
build_dist() {
  local flags=''
  target=$(host_target) || fail "Release builds are for Linux and macOS on x86-64 and ARM64, and this is $(uname -sm)."
  case $target in *-linux-*) flags='-C target-feature=+crt-static' ;; esac
  need_rust
  # The caller's own flags are dropped, since they may tie the binaries to this machine's processor.
  unset CARGO_ENCODED_RUSTFLAGS
  # With --target the flags do not reach procedural macros, which cannot be static.
  RUSTFLAGS=$flags cargo build --locked --profile dist --target "$target" --target-dir target "$@"
  built=target/$target/dist
}
