# Usage: abort.sh NAME=VALUE
# Ends every process that has this in its environment: by SIGTERM, and after two seconds by SIGKILL.

mark=$1

# signal fails once there is no such process.
signal() {
  local pids
  mapfile -t pids < <(grep -lszxF "$mark" /proc/[0-9]*/environ | cut -d / -f 3)
  ((${#pids[@]} > 0)) || return
  kill "-$1" "${pids[@]}" 2>/dev/null || true
}

signal TERM || exit 0
for _ in {1..10}; do
  sleep 0.2
  signal 0 || exit 0
done
signal KILL || true
