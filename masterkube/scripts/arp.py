"""Usage: arp.py probe|guard DEVICE ADDRESS...

probe prints the addresses that a machine answers for, unless that has one of the addresses in $OURS too.
guard tells the network that the addresses are here now, and drops each as soon as another machine uses it.
"""

import os
import select
import socket
import struct
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator

ARP = 0x0806
PROBES = 3
PATIENCE = 0.2
GUARD_INTERVAL = 5
# A request with no sender changes nobody's cache.
NOBODY = bytes(4)


def ask(link: socket.socket, sender: bytes, target: bytes) -> None:
    device, *_, hardware = link.getsockname()
    request = struct.pack("!HHBBH6s4s6s4s", 1, 0x0800, 6, 4, 1, hardware, sender, bytes(6), target)
    link.sendto(request, (device, ARP, 0, 0, b"\xff" * 6))


def users(link: socket.socket, addresses: Iterable[bytes], seconds: float) -> Iterator[tuple[bytes, bytes]]:
    """Asks about the addresses, and yields the hardware and IP address of each other machine that is heard."""
    for address in addresses:
        ask(link, NOBODY, address)
    own, end = link.getsockname()[-1], time.monotonic() + seconds
    while (left := end - time.monotonic()) > 0 and select.select([link], [], [], left)[0]:
        packet = link.recv(64)
        if packet[8:14] != own:
            yield packet[8:14], packet[14:18]


def probe(link: socket.socket, addresses: set[bytes]) -> None:
    ours = {socket.inet_aton(text) for text in os.environ["OURS"].split()}
    heard = {user for _ in range(PROBES) for user in users(link, addresses | ours, PATIENCE)}
    our_hardware = {hardware for hardware, address in heard if address in ours}
    for address in addresses & {address for hardware, address in heard if hardware not in our_hardware}:
        print(socket.inet_ntoa(address))


def guard(link: socket.socket, addresses: set[bytes]) -> None:
    for address in addresses:
        ask(link, address, address)
    # A guest that had one of them until now gets a moment to drop it.
    for _ in users(link, (), 1):
        pass
    while addresses:
        for _, address in users(link, set(addresses), GUARD_INTERVAL):
            if address in addresses:
                addresses.remove(address)
                subprocess.run(["ip", "address", "delete", socket.inet_ntoa(address) + "/32", "dev", "lo"], check=False)


def main(verb: str, device: str, *texts: str) -> None:
    with socket.socket(socket.AF_PACKET, socket.SOCK_DGRAM, socket.htons(ARP)) as link:
        link.bind((device, ARP))
        {"probe": probe, "guard": guard}[verb](link, {socket.inet_aton(text) for text in texts})


main(*sys.argv[1:])
