#!/usr/bin/env bash
# Writes this platform's release archive and its checksum into DIR. scripts/archive.sh describes both.
set -euo pipefail

USAGE='usage: scripts/release.sh [--tag TAG] DIR
--tag TAG stops before the build unless TAG is the tag of the version in Cargo.toml'

case ${1:-} in -h | --help) echo "$USAGE" && exit ;; esac
if [ $# = 3 ] && [ "$1" = --tag ]; then
  tag=$2
  shift 2
fi
if [ $# != 1 ] || [[ -z $1 || $1 == -* ]]; then
  echo "$USAGE" >&2
  exit 2
fi
case $1 in /*) dir=$1 ;; *) dir=$PWD/$1 ;; esac

cd "$(dirname "$0")/.."
. scripts/needs.sh
. scripts/archive.sh
. scripts/dist.sh

# An install looks for the archive under the tag of its own version.
[ "${tag-$(release_tag)}" = "$(release_tag)" ] ||
  fail "The tag ${tag-} does not match the version in Cargo.toml." "Use the tag $(release_tag), or change the version."
{ mkdir -p "$dir" && staging=$(mktemp -d "$dir/.crank-staging.XXXXXX"); } || fail "Cannot write to $dir."
trap 'rm -rf "$staging"' EXIT

id=$(source_id)
build_dist --bins
[ "$(source_id)" = "$id" ] || fail "The source changed during the build, so no archive was written." "Run this again."

name=$(archive_name "$target")
archive=$name.tar.gz
mkdir "$staging/$name"
cp LICENSE "${BINARIES[@]/#/$built/}" "$staging/$name"
echo "$id" >"$staging/$name/source-id"
# Without the variable, the tar of macOS adds a hidden file for each file's attributes.
COPYFILE_DISABLE=1 tar -czf "$staging/$archive" -C "$staging" "$name"
echo "$(sha256 <"$staging/$archive")  $archive" >"$staging/$archive.sha256"
mv -f "$staging/$archive" "$staging/$archive.sha256" "$dir"
echo "$dir/$archive"
