# Runs in the guest, and prints the fields of "multipass info" that only a running instance has.
. /etc/os-release
printf '{"release": "%s", "cpu_count": "%s",' "$PRETTY_NAME" "$(getconf _NPROCESSORS_ONLN)"
awk '{printf "\"load\": [%s, %s, %s],", $1, $2, $3}' /proc/loadavg
printf '"memory": {"total": %s, "used": %s},' "$(free -b | awk '/^Mem/ {print $2}')" "$(cat /sys/fs/cgroup/memory/memory.usage_in_bytes)"
df -B1 --output=size,used / | awk 'NR == 2 {printf "\"disks\": {\"sda1\": {\"total\": \"%s\", \"used\": \"%s\"}}}", $1, $2}'
