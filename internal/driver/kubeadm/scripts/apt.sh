# Functions that run apt.

# patiently repeats a command that finds apt locked, as it is for minutes by a new VM's own updates.
patiently() {
  until "$@" 2>&1 | tee apt.log; do
    grep -qE 'Could not get lock|lock was locked by another process|locked by another' apt.log || return 1
    sleep 3
  done
}

# apt_get takes the distribution's packages through $CACHE, if that is set. Those of an HTTPS mirror come direct.
apt_get() {
  local archive proxies=()
  for archive in ${CACHE:+$ARCHIVES}; do
    [[ ! $archive =~ ^http://([^/:]+) ]] || proxies+=(-o "Acquire::http::Proxy::${BASH_REMATCH[1]}=$CACHE")
  done
  patiently apt-get -qy -o Acquire::Retries=3 -o Dpkg::Options::=--force-confold "${proxies[@]}" "$@"
}
