# shellcheck shell=bash
# Sourced at the top of the checkout, after archive.sh: downloads and verifies the archive of this very source.
# A function that fails has said why. Callers test the result, which turns `set -e` off, so each step is checked.

refuse() {
  echo "$1" >&2
  return 1
}

# without_credentials URL
without_credentials() {
  case $1 in
    file://*) echo "$1" ;;
    *://*@*) echo "${1%%://*}://${1##*@}" ;;
    *) echo "${1##*@}" ;;
  esac
}

# Prints the address of this version's release at the clone's origin. Fails if the origin is on no server.
origin_release_url() {
  local origin host web
  # Without its own .git, git would answer for an enclosing repository, such as the user's dotfiles.
  [ -e .git ] && origin=$(git remote get-url origin 2>/dev/null) || return 1
  case $origin in /* | .* | file://*) return 1 ;; esac
  origin=$(without_credentials "$origin")
  case $origin in
    http://* | https://*) web=$origin ;;
    *://*/*)
      origin=${origin#*://}
      host=${origin%%/*}
      # The port is that of ssh or git, and not that of the web server.
      web=https://${host%:*}/${origin#*/}
      ;;
    *:*)
      host=${origin%%:*}
      origin=${origin#*:}
      web=https://$host/${origin#/}
      ;;
    *) return 1 ;;
  esac
  web=${web%/}
  echo "${web%.git}/releases/download/$(release_tag)"
}

# download WHAT URL FILE
download() {
  local shown status code=0 redirects='=http,https'
  shown=$(without_credentials "$2")
  case $2 in https://*) redirects='=https' ;; esac
  # The limits give up on a server that hangs, and leave time for a slow line.
  status=$(curl --silent --show-error --fail --globoff --location --proto-redir "$redirects" \
    --connect-timeout 10 --speed-limit 1000 --speed-time 10 --max-time 600 \
    --write-out '%{http_code}' --output "$3" --url "${2// /%20}" 2>"$3.error") || code=$?
  case $code:$status in
    0:*) ;;
    22:404 | 37:*) refuse "There is no $1 at $shown." ;;
    22:*) refuse "The server answered the request for $shown with HTTP status $status." ;;
    18:* | 56:200 | 92:200) refuse "The download of $shown was cut short." ;;
    28:*) refuse "The download of $shown timed out." ;;
    *) refuse "The download of $shown failed: $(sed -n '1s/^curl: ([0-9]*) //p' "$3.error")" ;;
  esac
}

# verify_checksum ARCHIVE
verify_checksum() {
  [ "$(sha256 <"$1")" != "$(sed -n '1s/[[:space:]].*//;1p' "$1.sha256")" ] || return 0
  case $(LC_ALL=C gzip -t <"$1" 2>&1) in
    *'unexpected end of file'*) refuse "The archive was cut short: it does not match its checksum." ;;
    *) refuse "The archive is corrupt: it does not match its checksum." ;;
  esac
}

# verify_contents DIR
verify_contents() {
  local binary
  [ "$(cat "$1/source-id" 2>/dev/null)" = "$(source_id)" ] ||
    refuse "The archive was built from a different source than this checkout." || return
  for binary in "${BINARIES[@]}"; do
    "$1/$binary" --version </dev/null >/dev/null 2>&1 ||
      refuse "The archive's $binary is missing or does not run on this machine." || return
  done
}

# fetch_binaries URL DIR: leaves the verified binaries in DIR/bin. An empty URL means the origin's releases.
fetch_binaries() {
  local url=$1 dir=$2 target name archive
  target=$(host_target) || refuse "There is no release archive for $(uname -sm)." || return
  [ -n "$url" ] || url=$(origin_release_url) ||
    refuse "There is no release archive to download: this checkout has no origin on a server." || return
  case $url in
    http://* | https://* | file://*) ;;
    *) refuse "The release URL must start with https://, http:// or file://." || return ;;
  esac
  command -v curl >/dev/null || refuse "Downloading the release archive needs curl, which is missing." || return

  name=$(archive_name "$target")
  archive=$name.tar.gz
  echo "Downloading $archive." >&2
  download 'release archive' "${url%/}/$archive" "$dir/$archive" || return
  download checksum "${url%/}/$archive.sha256" "$dir/$archive.sha256" || return
  verify_checksum "$dir/$archive" || return
  tar -xzf "$dir/$archive" --no-same-owner -C "$dir" || refuse "The archive could not be unpacked." || return
  verify_contents "$dir/$name" && mv "$dir/$name" "$dir/bin"
}
