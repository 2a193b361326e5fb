#!/bin/sh
# Runs the bundled wheel from a cached environment, which the first launch prepares with uv.
#
# This is a shell script for the sake of `exec`: FreshBench takes over the process, and with it the terminal, the
# signals and the exit code. A Node parent would have to forward signals, and a Ctrl-C would then come twice.
set -eu

fail() {
  printf 'Error: %s\n' "$1" >&2
  exit 1
}

# In the background, since a shell attends to a signal only between commands or during `wait`. From the root folder,
# so that a uv.toml or pyproject.toml in the user's folder has no say in what is installed.
run_uv() {
  "$uv" --quiet --directory / "$@" </dev/null >&2 &
  child=$!
  wait "$child" || fail "uv could not prepare FreshBench's environment. Mend what it reports above, and try again."
  child=
}

tidy() {
  if [ -n "$child" ]; then kill "$child" 2>/dev/null && wait "$child" 2>/dev/null || true; fi
  [ "$(readlink "$ready")" = "$draft" ] || rm -rf "$draft"
}

# A cleaned cache or an uninstalled Python leaves a link that leads nowhere.
is_ready() {
  [ -x "$ready/bin/python" ] && [ -x "$ready/bin/freshbench" ]
}

# An environment cannot be moved, so it is built under a name of its own and published by a link, which is atomic.
# Of two launches at once the first to finish wins, and the other discards its draft.
prepare() {
  uv=${FRESHBENCH_UV:-uv}
  command -v "$uv" >/dev/null ||
    fail "The first launch needs uv, and '$uv' was not found. Install it (https://docs.astral.sh/uv/), or set FRESHBENCH_UV to its path."
  mkdir -p "$cache/npm" && draft=$(mktemp -d "$ready.XXXXXX") ||
    fail "$cache cannot be written. Set FRESHBENCH_CACHE to another folder."
  child=
  trap tidy EXIT
  trap 'exit 2' HUP INT TERM
  echo "Preparing FreshBench. This happens once." >&2
  run_uv venv --no-project --python '>=3.11' "$draft"
  run_uv pip install --compile-bytecode --python "$draft/bin/python" -r "$bundle/requirements.txt" "$bundle"/*.whl
  is_ready || rm -f "$ready"
  ln -sn "$draft" "$ready" 2>/dev/null || is_ready || fail "No link can be made in $cache. Set FRESHBENCH_CACHE to another folder."
  tidy
  trap - EXIT HUP INT TERM
}

bundle=$(dirname "$(readlink -f "$0")")/wheel
[ -f "$bundle/sha256" ] || fail "This copy has no wheel. Install the file that 'npm pack' makes, not the folder."

if [ -n "${FRESHBENCH_CACHE:-}" ]; then
  cache=$FRESHBENCH_CACHE
elif [ "$(uname)" = Darwin ]; then
  cache=~/Library/Caches/freshbench
else
  cache=${XDG_CACHE_HOME:-~/.cache}/freshbench
fi
case $cache in
  /*) ;;
  \~/*) cache=~/${cache#*/} ;;
  *) cache=$PWD/$cache ;;
esac
ready=$cache/npm/$(cut -c 1-16 "$bundle/sha256")

is_ready || prepare
exec "$ready/bin/freshbench" "$@"
