#!/bin/bash
# Usage: pack-py-spy.sh FILE
# Packs the py-spy on PATH, which may be dynamically linked, into one file that runs beside BusyBox.
set -euo pipefail

program=$(command -v py-spy) || { echo 'py-spy is not on PATH; conda-forge and PyPI have it' >&2; exit 1; }
if ! libraries=$(ldd "$program" | grep -o '/[^ ]*'); then
  exec cp "$program" "$1"
fi
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
xargs cp -L -t "$work" "$program" <<<"$libraries"

cat >"$1" <<'HEADER'
#!/bin/sh
[ -d "$0.d" ] || { mkdir "$0.d" && tail -n +4 "$0" | tar -x -o -C "$0.d"; }
exec "$0".d/ld-linux* --library-path "$0.d" "$0.d/py-spy" "$@"
HEADER
tar -c -C "$work" . >>"$1"
