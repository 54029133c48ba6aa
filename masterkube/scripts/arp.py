"""Usage: arp.py probe|announce DEVICE ADDRESS...

probe prints the addresses that another machine answers for. announce tells the network that they are here now.
"""

import select
import socket
import struct
import sys
import time

ARP = 0x0806
PROBES = 3
PATIENCE = 0.2


def ask(link: socket.socket, sender: bytes, target: bytes) -> None:
    device, *_, hardware = link.getsockname()
    request = struct.pack("!HHBBH6s4s6s4s", 1, 0x0800, 6, 4, 1, hardware, sender, bytes(6), target)
    link.sendto(request, (device, ARP, 0, 0, b"\xff" * 6))


def probe(link: socket.socket, addresses: set[bytes]) -> set[bytes]:
    own = link.getsockname()[-1]
    heard: set[bytes] = set()
    for _ in range(PROBES):
        for address in addresses:
            ask(link, bytes(4), address)  # With no sender, it changes nobody's cache.
        end = time.monotonic() + PATIENCE
        while (left := end - time.monotonic()) > 0 and select.select([link], [], [], left)[0]:
            packet = link.recv(64)
            if packet[8:14] != own:
                heard.add(packet[14:18])
    return heard & addresses


def main(verb: str, device: str, *texts: str) -> None:
    addresses = {socket.inet_aton(text) for text in texts}
    with socket.socket(socket.AF_PACKET, socket.SOCK_DGRAM, socket.htons(ARP)) as link:
        link.bind((device, ARP))
        if verb == "probe":
            for address in probe(link, addresses):
                print(socket.inet_ntoa(address))
        else:
            for address in addresses:
                ask(link, address, address)


main(*sys.argv[1:])
