# Runs the script named $0 for at most $1 seconds. The first $2 bytes of stdin are its text, and the rest its input.
set -euo pipefail
umask 022
readonly keep=$PWD/.multipass-autoscaler

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
# Unlike some kinds of head, read takes no more than it is asked for.
LC_ALL=C IFS= read -r -N "$2" text
printf %s "$text" >"$work/main.sh"

install -d -m 700 -o "$SUDO_UID" "$keep"
# A script runs on when its connection is lost, so it writes only to files, and the next of its name waits.
export SCRIPT_LOCK=$keep/$0.lock
exec {lock}>"$SCRIPT_LOCK"
flock --timeout "$1" "$lock"

mkdir "$work/files"
cd "$work/files"
if timeout --kill-after=5 "$1" bash -euo pipefail ../main.sh >../stdout 2>"$keep/$0.log" {lock}>&-; then
  cat ../stdout
else
  status=$?
  tail -c 1M "$keep/$0.log" >&2
  exit "$status"
fi
