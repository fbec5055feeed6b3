"""HAProxy under the shipped configuration, with a name server that stands in for Docker's."""

import csv
import socket
import socketserver
import struct
import subprocess
import threading

from tests.support.http import Http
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
        # The only addition to the shipped configuration is a socket through which the test watches.
        self._statistics = str(folder / "socket")
        (folder / "watch.cfg").write_text(f"global\n    stats socket '{self._statistics}' level user\n")
        command = ["/usr/sbin/haproxy", "-db", "-f", ROOT / "deploy/haproxy.cfg", "-f", folder / "watch.cfg"]
        with self._log.open("w") as log:
            self._process = subprocess.Popen(command, env=environment(settings), stdout=log, stderr=log)

    @classmethod
    def before(cls, server, folder):
        """A balancer over that one server, once it is in use."""
        host, _, grpc_port = server.address.rpartition(":")
        balancer = cls(folder, [host], grpc_port, server.http_address.rpartition(":")[2])
        try:
            balancer.wait_until_using(1)
            wait_until(lambda: Http(balancer).get("/livez").status == 200, "the balancer to serve HTTP")
        except BaseException:
            balancer.close()
            raise
        return balancer

    @property
    def log(self):
        return self._log.read_text()

    def _replicas(self):
        """HAProxy's statistics for each slot of its gRPC pool; none until it has started."""
        assert self._process.poll() is None, self.log
        with socket.socket(socket.AF_UNIX) as connection:
            if connection.connect_ex(self._statistics):
                return []
            connection.sendall(b"show stat grpc 4 -1\n")
            with connection.makefile() as reply:
                return list(csv.DictReader(reply))

    def count_open_calls(self):
        return sum(int(replica["scur"]) for replica in self._replicas())

    def wait_until_using(self, count):
        """Waits until gRPC calls go to that many replicas."""
        # A replica that has failed just one check is still in use, with the status "UP 1/2".
        wait_until(lambda: sum(replica["status"].startswith("UP") for replica in self._replicas()) == count,
                   f"the balancer to use {count} replicas")

    def close(self):
        self._process.kill()
        self._process.wait()
        self._names.shutdown()
        self._names.server_close()
