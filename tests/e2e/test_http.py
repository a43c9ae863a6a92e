"""The HTTP server of the real daemon: routes, negotiation, addresses and limits."""
import contextlib
import gzip
import http.client
import json
import resource
import socket
import time
from pathlib import Path

import pytest

from support import paths, process

REQUEST = b"GET /metrics HTTP/1.1\r\nHost: a\r\n\r\n"
TEXT = "text/plain; version=0.0.4; charset=utf-8"
OPENMETRICS = "application/openmetrics-text; version=1.0.0; charset=utf-8"


@pytest.fixture(scope="module")
def daemon():
    with process.Daemon() as started:
        process.wait_until(lambda: started.get("/-/ready").status == 200)
        yield started


def connect(port, receive_bytes=None):
    client = socket.socket()
    client.settimeout(process.PATIENCE)
    if receive_bytes:
        client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, receive_bytes)
    client.connect(("127.0.0.1", port))
    return client


def exchange(port, request):
    """Returns all that the server sends until it closes."""
    reply = b""
    with connect(port) as client, contextlib.suppress(ConnectionError):
        client.sendall(request)
        while part := client.recv(65536):
            reply += part
    return reply


def refusal(*flags):
    done = process.run(paths.daemon(), *flags, status=None, timeout=process.PATIENCE)
    assert done.returncode in (1, 2)
    line, = (line for line in done.stderr.splitlines() if "level=info" not in line)
    return line


@pytest.mark.parametrize("path, status, content_type", [
    ("/metrics", 200, TEXT), ("/metrics?x=y", 200, TEXT), ("/", 200, "text/html"),
    ("/config", 200, "application/json"), ("/-/healthy", 200, "text/plain"), ("/-/ready", 200, "text/plain"),
    ("/metrics/x", 404, "text/plain"), ("/../etc/passwd", 404, "text/plain"),
])
def test_routes(daemon, path, status, content_type):
    for method in ("GET", "HEAD"):
        reply = daemon.get(path, method=method)
        assert reply.status == status and reply.headers["Content-Type"].startswith(content_type)
        assert int(reply.headers["Content-Length"]) > 0 and bool(reply.body) == (method == "GET")


@pytest.mark.parametrize("method", ["POST", "PUT", "DELETE", "OPTIONS"])
def test_other_methods_are_refused(daemon, method):
    reply = daemon.get(method=method)
    assert (reply.status, reply.headers["Allow"]) == (405, "GET, HEAD")


def test_a_request_may_name_the_whole_url(daemon):
    assert "pmu_hardware_available" in process.fetch(daemon.port, "http://localhost/metrics").text


def test_a_body_is_not_awaited(daemon):
    assert b" 405 " in exchange(daemon.port,
                                b"POST / HTTP/1.1\r\nHost: a\r\nContent-Length: 999999999\r\n\r\n")


def test_negotiation_on_one_connection(daemon):
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", daemon.port)) as connection:
        for accept, content_type in [(process.OPENMETRICS, OPENMETRICS), ("*/*", TEXT), ("a/b", TEXT)]:
            for encoding in ("gzip", "identity"):
                connection.request("GET", "/metrics", headers={"Accept": accept, "Accept-Encoding": encoding})
                reply = connection.getresponse()
                body = gzip.decompress(reply.read()) if encoding == "gzip" else reply.read()
                assert reply.headers["Content-Type"] == content_type and not reply.will_close
                assert reply.headers.get("Content-Encoding", "identity") == encoding
                assert body.endswith(b"# EOF\n") == (content_type == OPENMETRICS)
                assert b"\npmu_hardware_available " in body
    assert json.loads(gzip.decompress(daemon.get("/config", headers={"Accept-Encoding": "gzip"}).body))


def test_every_accept_line_counts(daemon):
    reply = exchange(daemon.port, b"GET /metrics HTTP/1.0\r\nAccept: text/plain;q=0.5\r\n"
                                  b"accept: application/openmetrics-text\r\n\r\n")
    assert reply.endswith(b"# EOF\n")


def test_telemetry_path(start_daemon):
    moved = start_daemon("--web.telemetry-path=/pmu")
    assert (moved.get("/pmu").status, moved.get("/metrics").status) == (200, 404)
    assert "/config serves something else" in refusal("--web.telemetry-path=/config")


def test_a_bare_port_serves_both_families(start_daemon):
    both = start_daemon("--web.listen-address=:0")
    has_ipv6 = Path("/proc/net/if_inet6").exists() and "lo" in Path("/proc/net/if_inet6").read_text()
    for host in ["127.0.0.1"] + ["::1"] * has_ipv6:
        assert both.get(host=host).status == 200


def test_several_addresses(start_daemon):
    several = start_daemon("--web.listen-address=127.0.0.1:0", "--web.listen-address=127.0.0.2:0")
    port = int(several.wait_for_log(r"listening on 127.0.0.2:(\d+)")[1])
    assert several.get().status == process.fetch(port, host="127.0.0.2").status == 200


def test_bad_addresses_give_one_line_with_the_fix(daemon):
    assert "already in use. Stop the program" in refusal(f"--web.listen-address={daemon.address}")
    for address in ("10074", "::1:80", ":70000", "[::1:80"):
        assert "Write :PORT" in refusal(f"--web.listen-address={address}")
    assert "passed no socket" in refusal("--web.systemd-socket")


def test_a_socket_from_systemd(tmp_path):
    port = process.free_port()
    with process.Process("systemd-socket-activate", "-l", f"127.0.0.1:{port}", paths.daemon(),
                         "--web.systemd-socket", f"--path.runtime={tmp_path}") as activated:
        activated.wait_for_log("Listening on")
        assert "pmu_hardware_available" in process.fetch(port).text


def test_an_oversized_request_is_refused(daemon):
    for request in (b"GET /" + b"a" * 100_000, b"GET / HTTP/1.1\r\nCookie: " + b"a" * 100_000):
        assert b" 200 " not in exchange(daemon.port, request + b" HTTP/1.0\r\n\r\n")
    assert daemon.get(headers={"Cookie": "a" * 8000}).status == 200


def test_each_of_a_crowd_gets_its_own_form(start_daemon):
    crowded = start_daemon("--slice=50ms")
    with contextlib.ExitStack() as stack:
        for _ in range(32):
            kept_alive = stack.enter_context(connect(crowded.port))
            kept_alive.sendall(REQUEST)
            kept_alive.recv(12)
        for path, accept, mark in [("/metrics", "*/*", b"\npmu_paused 0\n"), ("/config", "*/*", b"{"),
                                   ("/metrics", process.OPENMETRICS, b"\n# EOF\n"), ("/", "*/*", b"<html")]:
            for encoding, decode in (("gzip", gzip.decompress), ("identity", bytes)):
                reply = crowded.get(path, headers={"Accept": accept, "Accept-Encoding": encoding})
                assert reply.headers.get("Content-Encoding", "identity") == encoding
                assert mark in decode(reply.body)
        # No two fresh scrapes are the same, since each holds the CPU time and the counted seconds.
        first = crowded.get().body
        process.wait_until(lambda: crowded.get().body != first)


@pytest.mark.parametrize("sent", [b"", b"GET /metrics HTTP/1.1\r\nHo", REQUEST * 60],
                         ids=["idle", "dripping", "never reading"])
def test_2000_bad_clients_make_way_for_a_scrape(start_daemon, sent):
    def count_descriptors():
        return len(list(Path(f"/proc/{crowded.pid}/fd").iterdir()))

    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))
    crowded = start_daemon("--web.max-requests=2")
    at_first = count_descriptors()
    with contextlib.ExitStack() as stack:
        clients = []
        for _ in range(2000):
            clients.append(stack.enter_context(connect(crowded.port, receive_bytes=1024)))
            with contextlib.suppress(ConnectionError):
                clients[-1].sendall(sent)
        assert crowded.scrape().has("pmu_hardware_available")
        assert count_descriptors() - at_first <= 256 + 16
        if not sent:
            # The scrape got its place by eviction: the first is gone, and the last has not timed out.
            assert clients[0].recv(1) == b""
            clients[-1].sendall(REQUEST)
            assert clients[-1].recv(12) == b"HTTP/1.1 200"
    assert crowded.stop() == 0


def test_dripping_ends_at_the_deadline_and_an_idle_server_sleeps(start_daemon, daemon):
    def server_wakeups():
        threads = [task for task in Path(f"/proc/{quiet.pid}/task").iterdir() if task.name != str(quiet.pid)]
        assert threads
        return [line for task in threads for line in (task / "status").read_text().splitlines()
                if line.startswith("voluntary_ctxt")]

    quiet = start_daemon()
    with connect(quiet.port) as kept_alive, connect(daemon.port) as dripping:
        kept_alive.sendall(REQUEST)
        kept_alive.recv(12)
        began, before = time.monotonic(), None
        dripping.sendall(b"GET /metrics HTTP/1.1\r\nCookie: ")
        with pytest.raises(ConnectionError):
            for drips in range(4 * process.PATIENCE):
                dripping.sendall(b"a")
                time.sleep(0.25)
                before = server_wakeups() if drips == 16 else before
        assert time.monotonic() - began > 9
        assert server_wakeups() == before
