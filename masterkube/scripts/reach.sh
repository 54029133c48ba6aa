# Tries each argument and prints a line for it: "ok", or why not. An argument is a registry's URL,
# "apt" for the distribution's archive, "kubernetes" for that project's packages, or "guest" and another's address.

try() {
  local curl=(curl --silent --show-error --location --max-time 20 --output /dev/null)
  case $1 in
    apt) "${curl[@]}" --fail --url "$(apt-get --print-uris update | awk -F "'" '/InRelease/ && !/core:/ && !seen++ { print $2 }')" ;;
    # Any answer from a registry will do, as most ask for a token first.
    *://*) "${curl[@]}" --url "$1" ;;
    guest\ *) timeout 5 bash -c ': </dev/tcp/$0/22' "${1#* }" ;;
    kubernetes) bash -euo pipefail -c "$(declare -f fail); source apt.sh; source packages.sh; choose_packages" ;;
  esac
}

for target in "$@"; do
  if complaint=$(try "$target" 2>&1); then
    echo ok
  else
    complaint=${complaint%%$'\n'*}
    complaint=${complaint#error: }
    echo "${complaint:-no answer}"
  fi
done
