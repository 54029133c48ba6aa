# Ends the SSH session that still listens on the loopback port $1. A guest takes hours to notice that the
# other end of one has gone.

holder() { ss -Hltnp "sport = :$1"; }

if [[ $(holder "$1") =~ \"sshd[a-z-]*\",pid=([0-9]+) ]]; then
  kill "${BASH_REMATCH[1]}"
  timeout 10 tail --pid "${BASH_REMATCH[1]}" --sleep-interval 0.05 --follow /dev/null
fi
[[ -z $(holder "$1") ]] || fail "another program listens on port $1: $(holder "$1")"
