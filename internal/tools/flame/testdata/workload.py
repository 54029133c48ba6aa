"""Spins in hot_function, or with the argument "idle" sleeps in nap."""

import ctypes
import sys
import time

PR_SET_PTRACER, ANY_PROCESS = 0x59616D61, -1


def hot_function() -> None:
    total = 0
    for number in range(100_000):
        total += number * number


def nap() -> None:
    time.sleep(3600)


# Where Yama is on, this lets a py-spy that is neither root nor our parent look at us.
ctypes.CDLL(None).prctl(PR_SET_PTRACER, ctypes.c_long(ANY_PROCESS))
print("ready", flush=True)
while True:
    nap() if "idle" in sys.argv else hot_function()
