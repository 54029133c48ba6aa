# Functions that every script can call.

# fail ends the script, with a reason that the host shows.
fail() {
  echo "error: $1" >&2
  exit 1
}

# set_clock corrects a clock that stood still while the host slept. HOST_TIME is from before the
# script's journey, which a wait for its turn can stretch to minutes, so a clock that is ahead gets slack.
set_clock() {
  local behind=$((HOST_TIME - EPOCHSECONDS))
  if ((behind > 2 || behind < -900)); then
    echo "the clock is $behind s behind the host's; setting it" >&2
    date --set "@$HOST_TIME" >&2 || true
  fi
}

# pin_host NAME ADDRESS resolves a name from now on. cloud-init rewrites /etc/hosts from its
# template at every boot, so the line goes there too.
pin_host() {
  local file others mark="# multipass-autoscaler: $1"
  for file in /etc/hosts /etc/cloud/templates/hosts.debian.tmpl; do
    [[ -e $file ]] || continue
    others=$(awk -v mark="$mark" 'substr($0, length($0) - length(mark) + 1) != mark' "$file")
    printf '%s\n%s %s %s\n' "$others" "$2" "$1" "$mark" >"$file"
  done
}
