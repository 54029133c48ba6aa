# Gives the rig an ssh with a key and known hosts of its own, which reads nothing of the user's.
mkdir /run/rig/ssh /run/sshd
cd /run/rig/ssh
ssh-keygen -q -t ed25519 -N '' -f key
printf 'IdentityFile %s\nIdentitiesOnly yes\nUserKnownHostsFile %s\nGlobalKnownHostsFile none\n' "$PWD/key" "$PWD/known_hosts" >config
client=$(command -v ssh)
printf '#!/bin/sh\nexec %s -F %s "$@"\n' "$client" "$PWD/config" >../bin/ssh
chmod +x ../bin/ssh
