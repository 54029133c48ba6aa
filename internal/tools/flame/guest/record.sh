# Usage: record.sh CONTAINER_ID PID PY_SPY_FLAG... <PY_SPY
# Samples a process with the py-spy on stdin or, if that is empty, the one on PATH.
# Prints a line that says how it went, and then the gzipped stacks or py-spy's complaint.

id=$1 pid=$2
shift 2
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export RUST_BACKTRACE=0

fail() {
  echo "$1"
  tail -n 20 "$work/log"
  exit 0
}

cat >"$work/py-spy"
chmod 700 "$work/py-spy"
if [ -s "$work/py-spy" ]; then PATH=$work:$PATH; fi
py-spy --version >"$work/log" 2>&1 || fail unusable

# The PID may have passed to another process since it was chosen.
grep -qsF "$id" "/proc/$pid/cgroup" || fail gone

py-spy record --pid "$pid" --format raw --output "$work/stacks" "$@" >/dev/null 2>"$work/log" || fail failed
echo recorded
gzip -c "$work/stacks"
