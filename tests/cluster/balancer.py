"""HAProxy under the shipped configuration, with a name server that stands in for Docker's."""

import socket
import socketserver
import struct
import subprocess
import threading

from tests.support.system import ROOT, environment, free_port, wait_until

_HEADER_BYTES = 12
_TYPE_A = 1


class _NameHandler(socketserver.BaseRequestHandler):
    """Answers every question about an IPv4 address with the server's `hosts`."""

    def handle(self):
        query, connection = self.request
        name_end = query.index(0, _HEADER_BYTES) + 1
        hosts = list(self.server.hosts) if struct.unpack_from("!H", query, name_end) == (_TYPE_A,) else []
        header = query[:2] + struct.pack("!5H", 0x8180, 1, len(hosts), 0, 0)
        # Each record points back at the question's name, and gives class IN and a life of one second.
        records = [struct.pack("!3HIH", 0xC000 + _HEADER_BYTES, _TYPE_A, 1, 1, 4) + socket.inet_aton(host)
                   for host in hosts]
        connection.sendto(b"".join([header, query[_HEADER_BYTES:name_end + 4], *records]), self.client_address)


class Balancer:
    """Balances over `hosts`, a list that may change, each of which serves on the same two ports."""

    def __init__(self, folder, hosts, grpc_port, http_port):
        self._names = socketserver.UDPServer(("127.0.0.1", 0), _NameHandler)
        self._names.hosts = hosts
        threading.Thread(target=self._names.serve_forever, args=[0.05], daemon=True).start()
        self.address, self.http_address = (f"127.0.0.1:{free_port()}" for _ in range(2))
        self._log = folder / "haproxy.log"
        settings = {"DNS": f"127.0.0.1:{self._names.server_address[1]}", "GRPC_PORT": grpc_port, "HTTP_PORT": http_port,
                    "GRPC_BIND": self.address, "HTTP_BIND": self.http_address, "REPLICAS": "replicas.test"}
        with self._log.open("w") as log:
            self._process = subprocess.Popen(["/usr/sbin/haproxy", "-db", "-f", ROOT / "deploy/haproxy.cfg"],
                                             env=environment(settings), stdout=log, stderr=subprocess.DEVNULL)

    @property
    def log(self):
        return self._log.read_text()

    def wait_until_using(self, count):
        """Waits until gRPC calls go to that many replicas."""

        def in_use():
            assert self._process.poll() is None, "HAProxy exited; try haproxy -c -f deploy/haproxy.cfg"
            events = [line.split()[1:3] + [line] for line in self.log.splitlines() if line.startswith("Server grpc/")]
            return sum(" is UP" in line for line in {slot: line for slot, _, line in events}.values())

        wait_until(lambda: in_use() == count, f"the balancer to use {count} replicas")

    def close(self):
        self._process.kill()
        self._process.wait()
        self._names.shutdown()
        self._names.server_close()
