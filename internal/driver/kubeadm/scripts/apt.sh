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
  local archive options=(Acquire::Retries=3 Dpkg::Options::=--force-confold)
  if [[ -n ${CACHE-} ]]; then
    # With the lists that the first boot has fetched, apt would not ask for them, and the cache would lack them when offline.
    mkdir -p lists/partial
    options+=("Dir::State::lists=$PWD/lists" Acquire::Languages=none Acquire::IndexTargets::deb::{CNF,DEP-11}::DefaultEnabled=false)
    for archive in $ARCHIVES; do
      [[ ! $archive =~ ^http://([^/:]+) ]] || options+=("Acquire::http::Proxy::${BASH_REMATCH[1]}=$CACHE")
    done
  fi
  patiently apt-get -qy "${options[@]/#/--option=}" "$@"
}
