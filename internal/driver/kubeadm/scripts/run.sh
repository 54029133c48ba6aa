# Unpacks and runs one script. The host puts the variables name, seconds, STEP_SECONDS and payload
# above this text, and the script's stdin, in base64, on the last line of the file.
set -euo pipefail
umask 022

# exec may print less than 4096 bytes. Anything longer stays here for the host to download.
readonly inline_limit=2900
readonly keep=$PWD/.multipass-autoscaler

exec {self}<"$0"
# This file can hold a token, and so can one that an earlier host process left unrun.
find "${0%/*}" -maxdepth 1 -name "multipass-autoscaler.$name.*" \( -samefile "$0" -o ! -newer "$0" \) -delete

install -d -m 700 -o "$SUDO_UID" "$keep"
# A script runs on when the host process that started it dies.
export SCRIPT_LOCK=$keep/$name.lock
exec {lock}>"$SCRIPT_LOCK"
flock --timeout "$seconds" "$lock"

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
printf %s "$payload" | base64 -d | tar -xm -C "$work"
cd "$work/files"

status=0
timeout --kill-after=5 "$seconds" bash -euo pipefail ../main.sh \
  < <(tail -n 1 <&"$self" | base64 -d) >../stdout 2>"$keep/$name.log" {lock}>&- || status=$?

if ((status != 0)); then
  echo "result failed $status"
elif (($(stat -c %s ../stdout) <= inline_limit)); then
  echo "result inline $(base64 -w 0 ../stdout)"
else
  base64 ../stdout >"$keep/$name.out"
  chown "$SUDO_UID" "$keep/$name.out"
  echo "result file"
fi
exit
