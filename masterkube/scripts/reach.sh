# Tries each argument and prints a line for it: "ok", or why not. An argument is a URL, a host:port,
# or "apt" for the distribution's archive.

try() {
  local curl=(curl --silent --show-error --location --max-time 20 --output /dev/null)
  case $1 in
    apt) "${curl[@]}" --fail --url "$(apt-get --print-uris update | awk -F "'" '/InRelease/ && !/core:/ && !seen++ { print $2 }')" ;;
    # Any answer from a registry will do, as most ask for a token first.
    *://*/v2/) "${curl[@]}" --url "$1" ;;
    *://*) "${curl[@]}" --fail --url "$1" ;;
    *) timeout 10 bash -c ': <"/dev/tcp/$1/$2"' connect "${1%:*}" "${1##*:}" ;;
  esac
}

for target in "$@"; do
  if complaint=$(try "$target" 2>&1); then
    echo ok
  else
    complaint=${complaint%%$'\n'*}
    echo "${complaint:-no answer}"
  fi
done
