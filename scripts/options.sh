# shellcheck shell=bash disable=SC2034
# Sourced by the scripts that take `--bin-dir DIR` and a choice of names.

# read_options USAGE NAMES ARG...: sets `bin`, which may stay empty, and `chosen`, which defaults to all NAMES.
read_options() {
  local usage=$1 names=$2
  shift 2
  bin='' chosen=''
  while [ $# -gt 0 ]; do
    case $1 in
      -h | --help) echo "$usage" && exit ;;
      --bin-dir)
        [ -x "${2:-}/crank" ] || { echo "--bin-dir needs the directory that holds crank's binaries" >&2 && exit 2; }
        bin=$(cd "$2" && pwd)
        shift
        ;;
      *)
        [[ " $names " == *" $1 "* ]] || { printf '%s\n' "unknown argument: $1" "$usage" >&2 && exit 2; }
        chosen+=" $1"
        ;;
    esac
    shift
  done
  chosen=${chosen:-$names}
}
