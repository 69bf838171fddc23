"""Hands a starting `pytest` or `genesis-eval` over to the server in `../warm.py`."""

import marshal
import os
import socket
import sys

_XDIST_WORKER = ["-u", "-c", "import sys;exec(eval(sys.stdin.readline()))"]


def hand_over(address):
    """Runs this process's command in a fork of the server, and exits as that does."""
    arguments = sys.orig_argv[1:]
    is_a_script = bool(arguments) and arguments[0].endswith(("/bin/pytest", "/bin/genesis-eval"))
    if not (is_a_script or arguments[:2] == ["-m", "pytest"] or arguments == _XDIST_WORKER):
        return
    with socket.socket(socket.AF_UNIX) as server:
        server.connect(address)
        socket.send_fds(server, [b"."], [0, 1, 2])
        command = (arguments, os.getcwd(), dict(os.environ), sys.path)  # noqa: PTH109
        server.sendall(marshal.dumps(command))
        status = int(server.recv(16))
    if status < 0:
        os.kill(os.getpid(), -status)
    os._exit(status)
