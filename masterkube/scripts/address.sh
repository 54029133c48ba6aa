# Prints the guest's address and prefix length on the Multipass network.

while ((SECONDS < STEP_SECONDS)); do
  if [[ $(ip -4 route show default) =~ dev\ ([^ ]+) ]]; then
    [[ $(ip -4 address show dev "${BASH_REMATCH[1]}" scope global) =~ inet\ ([0-9./]+) ]]
    echo "${BASH_REMATCH[1]}"
    exit
  fi
  sleep 1
done
echo "error: the guest has no default route; a VPN or firewall on the host may be blocking DHCP" >&2
exit 1
