# Usage: processes.sh CONTAINER_ID...
# Prints a line for each process of these containers, with tabs between the container's ID, the PID
# on the node, the PID in the container, 1 for Python, CPU ticks, resident KiB and the command line.
# Needs the node's PID namespace, and no more than BusyBox has.

for tool in awk grep gzip; do
  command -v $tool >/dev/null || { echo "the image has no $tool" >&2; exit 1; }
done

describe() {
  dir=$2
  stat=$(cat "$dir/stat") && status=$(cat "$dir/status") || return
  command=$(head -c 4096 "$dir/cmdline" | tr '\000\t\n' '   ')
  [ -n "$command" ] || return # A zombie.
  python=0
  if grep -qi python "$dir/maps"; then python=1; fi
  printf '%s\t%s\t%s\t%s\t%s\t%s\t%s\n' "$1" "${dir#/proc/}" \
    "$(echo "$status" | awk '$1 == "NSpid:" { print $NF }')" "$python" \
    "$(echo "${stat##*) }" | awk '{ print $12 + $13 }')" \
    "$(echo "$status" | awk '$1 == "VmRSS:" { size = $2 } END { print size + 0 }')" "$command"
}

for id; do
  # Processes come and go while we look, so no failure here is an error.
  for file in $(grep -lF "$id" /proc/[0-9]*/cgroup 2>/dev/null || true); do
    describe "$id" "${file%/cgroup}" 2>/dev/null || true
  done
done
