#!/bin/sh
# Runs its arguments in a rig, from another terminal. The lock ends with the rig, whose process ID may then be another's.
if flock --nonblock "$(dirname "$0")" true; then
	echo 'this rig has ended' >&2
	exit 1
fi
PATH=/run/rig/bin:$PATH exec nsenter --target @PID@ --mount --net --pid --wdns="$PWD" "$@"
