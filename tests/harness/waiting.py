import socket
import time

PATIENCE = 180  # Seconds. Only a failing test waits this long, and a loaded machine must not make one fail.


def wait_for(what, condition, seconds=PATIENCE):
    """Poll until `condition()` is true, and return what it gave."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {seconds} s for {what}")
        time.sleep(0.05)
    return result


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]
