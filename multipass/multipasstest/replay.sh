#!/bin/sh
# Stands in for multipass: notes how it was called, and gives the answer that lies beside it.
cd "$(dirname "$0")" || exit
echo "$*" >>calls
cat >stdin
cat stdout
cat stderr >&2
exit "$(cat exit)"
