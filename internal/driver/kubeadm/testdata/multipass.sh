#!/bin/bash
# Stands in for multipass with one guest, whose home is this directory. Scripts run as the caller,
# and find the programs in bin first.
cd "$(dirname "$0")" || exit
mkdir -p .ssh
echo "$*" >>calls
case $1 in
transfer)
  if [[ -e stopped ]]; then
    echo 'transfer failed: instance "a" is not running' >&2
    exit 2
  fi
  # Windows adds the carriage returns.
  if [[ $2 == - ]]; then tee uploaded >"${3#*:}"; else sed 's/$/\r/' "${2#*:}"; fi
  ;;
exec)
  shift 5
  printf '\e[2K\e[0A\e[0EStarting a  \b/\b-'
  SUDO_UID=$UID PATH=$PWD/bin:$PATH "$@" >printed 2>complaints
  status=$?
  cat printed
  cat complaints >&2
  exit $status
  ;;
esac
