"""Run a function on several local Paddle processes that listen on loopback alone.

Paddle's launcher has rank 0 serve the rendezvous on every interface. Here the parent serves
it, on 127.0.0.1. On a cluster, use ``python -m paddle.distributed.launch`` instead.
"""

import multiprocessing
import multiprocessing.connection
import os
import socketserver
import struct
import sys
import threading
from collections.abc import Callable
from typing import Any

ADD, GET, CHECK, SET, WAIT = range(5)  # the commands of Paddle's TCPStore
STOP_WAIT, READY, NOT_READY = 1, 2, 3  # and its replies


class Store(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Client)
        self.values: dict[bytes, bytes] = {}
        self.changed = threading.Condition()


class Client(socketserver.StreamRequestHandler):
    server: Store

    def handle(self) -> None:
        values, changed = self.server.values, self.server.changed
        while self.rfile.peek(1):  # type: ignore[attr-defined]
            command, key = self.number("i"), self.text()
            with changed:
                if command == ADD:
                    total = int(values.get(key, 0)) + self.number("q")
                    values[key] = b"%d" % total
                    self.wfile.write(struct.pack("q", total))
                elif command == GET:
                    self.wfile.write(struct.pack("N", len(values[key])) + values[key])
                elif command == CHECK:
                    reply = READY if key in values else NOT_READY
                    self.wfile.write(struct.pack("i", reply))
                elif command == SET:
                    values[key] = self.text()
                elif command == WAIT:
                    while key not in values:
                        changed.wait()
                    self.wfile.write(struct.pack("i", STOP_WAIT))
                changed.notify_all()

    def number(self, code: str) -> int:
        return int(struct.unpack(code, self.rfile.read(struct.calcsize(code)))[0])

    def text(self) -> bytes:
        return self.rfile.read(self.number("N"))


def launch(function: Callable[..., None], count: int, *args: Any) -> None:
    """Call ``function(*args)`` on each of ``count`` ranks. Exit if one of them fails."""
    with Store() as store:
        threading.Thread(target=store.serve_forever, daemon=True).start()
        endpoint = f"127.0.0.1:{store.server_address[1]}"
        workers = [
            multiprocessing.get_context("spawn").Process(
                target=_work, args=(rank, count, endpoint, function, args), daemon=True
            )
            for rank in range(count)
        ]
        for worker in workers:
            worker.start()
        while running := [w.sentinel for w in workers if w.exitcode is None]:
            if any(worker.exitcode for worker in workers):
                break  # the others would wait for it for ever
            multiprocessing.connection.wait(running)
        for worker in workers:
            worker.kill()
            worker.join()
        store.shutdown()
    if any(codes := [worker.exitcode for worker in workers]):
        raise SystemExit(f"a rank failed: the exit codes are {codes}")


def _work(
    rank: int, count: int, endpoint: str, function: Callable[..., None], args: Any
) -> None:
    os.environ.update(
        GLOO_SOCKET_IFNAME="lo0" if sys.platform == "darwin" else "lo",
        PADDLE_CURRENT_ENDPOINT=endpoint,
        PADDLE_DISTRI_BACKEND="gloo",
        PADDLE_MASTER=endpoint,
        PADDLE_TRAINER_ENDPOINTS=",".join([endpoint] * count),
        PADDLE_TRAINERS_NUM=str(count),
        PADDLE_TRAINER_ID="1",  # while the store is made: rank 0 would serve its own
    )
    import paddle

    paddle.base.core.create_or_get_global_tcp_store()
    os.environ["PADDLE_TRAINER_ID"] = str(rank)
    paddle.distributed.init_parallel_env()
    function(*args)
    paddle.distributed.barrier()
