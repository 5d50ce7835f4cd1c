"""A private network namespace. Run as a program, this tells whether the machine allows one."""

import ctypes
import fcntl
import os
import signal
import socket
import struct
import sys
from pathlib import Path

# From Linux's sched.h, prctl.h, sockios.h and if.h. Python has `os.unshare` only from 3.12.
_CLONE_NEWUSER = 0x1000_0000
_CLONE_NEWNET = 0x4000_0000
_PR_SET_PDEATHSIG = 1
_SIOCSIFFLAGS = 0x8914
_IFF_UP = 1
_IFREQ = struct.Struct("16sH22x")

_libc = ctypes.CDLL(None, use_errno=True)


def enter_private_network() -> None:
    """Give this process and its children a loopback of their own, and no other network.

    Sockets that are already open stay in the machine's network. The process must have only one thread.
    """
    user = os.geteuid()
    group = os.getegid()
    if _libc.unshare(_CLONE_NEWUSER | _CLONE_NEWNET):
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    Path("/proc/self/setgroups").write_text("deny")
    Path("/proc/self/uid_map").write_text(f"{user} {user} 1")
    Path("/proc/self/gid_map").write_text(f"{group} {group} 1")
    with socket.socket() as control:
        fcntl.ioctl(control, _SIOCSIFFLAGS, _IFREQ.pack(b"lo", _IFF_UP))


def die_with_parent() -> None:
    _libc.prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


if __name__ == "__main__":
    try:
        enter_private_network()
    except OSError as error:
        sys.exit(error.strerror)
