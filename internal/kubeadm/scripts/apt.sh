# Functions of install.sh that run apt.

# patiently repeats a command that finds apt locked, as it is for minutes by a new VM's own updates.
patiently() {
  until "$@" 2>&1 | tee apt.log; do
    grep -qE 'Could not get lock|lock was locked by another process|locked by another' apt.log || return 1
    sleep 3
  done
}

apt_get() {
  patiently apt-get -qy -o Acquire::Retries=3 -o Dpkg::Options::=--force-confold "$@"
}

# fetch_key REPOSITORY FILE
fetch_key() {
  curl -fsSL --retry 3 --connect-timeout 20 -o "$2" "${1}Release.key"
}

# add_repository DIRECTORY adds $REPOSITORY to the apt configuration there, and reads its index.
add_repository() {
  local key=$1/keyrings/kubernetes.asc minor=${MINOR#1.}
  mkdir -p "${key%/*}"
  fetch_key "$REPOSITORY" "$key" || {
    echo "error: cannot fetch ${REPOSITORY}Release.key; check the network, mirrors.kubernetes and proxy"
    return 1
  }
  echo "deb [signed-by=$key] $REPOSITORY /" >"$1/sources.list.d/kubernetes.list"

  # All minor versions share one key, but only those that still get releases serve it renewed.
  until apt_get update; do
    grep -qE 'EXPKEYSIG|Expired on' apt.log || return 1
    minor=$((minor + 1))
    fetch_key "${REPOSITORY%/v*}/v1.$minor/deb/" "$key" || {
      echo "error: the signing key of $REPOSITORY has expired, and no later version has it renewed; check mirrors.kubernetes"
      return 1
    }
  done
}
