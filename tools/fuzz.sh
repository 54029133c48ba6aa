#!/usr/bin/env bash
# Usage: fuzz.sh TIME SEED PACKAGE...   Fuzzes each Fuzz function of the packages, starting from its seeds.
#
# `go test -fuzz` would compile every dependency again with coverage counters, which takes minutes.
# Here only the package under test gets them, and the rest comes from the build cache.
set -euo pipefail

time=$1 seed=$2
shift 2
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

fuzz_package() {
	cd "$1"
	go test -c -vet off -gcflags -d=libfuzzer -ldflags '-s -w' -o "$work/test" .
	names=$("$work/test" -test.list '^Fuzz')
	for name in $names; do
		# One worker and an empty cache make a run as repeatable as Go allows.
		rm -rf "$work/cache"
		if ! GODEBUG=fuzzseed=$seed "$work/test" -test.run '^$' -test.fuzz "^$name\$" -test.fuzztime "$time" \
			-test.fuzzminimizetime 0x -test.parallel 1 -test.fuzzcachedir "$work/cache" >"$work/log" 2>&1; then
			cat "$work/log"
			echo "FAIL	$1	$name"
			exit 1
		fi
		echo "ok	$1	$name"
	done
}

go list -f '{{.Dir}}' "$@" | while read -r dir; do
	if grep -qs '^func Fuzz' "$dir"/*_test.go; then
		fuzz_package "$dir" </dev/null
	fi
done
