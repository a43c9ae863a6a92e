"""--web.config.file on the real daemon, with Prometheus as the client and promtool as the oracle."""
import contextlib
import http.client
import select
import signal
import socket
import ssl
import time
from pathlib import Path

import pytest

from support import paths, process, web
from support.prometheus import Prometheus

USERS = {"ann": web.bcrypt(web.PASSWORD)}


@pytest.fixture(scope="module")
def ca(tmp_path_factory):
    return web.Authority(tmp_path_factory.mktemp("pki"))


@pytest.fixture(scope="module")
def server(ca):
    return ca.issue("server", "serverAuth")


@pytest.fixture
def serve(start_daemon, tmp_path):
    return lambda **sections: start_daemon(web.write_config(tmp_path / "web.yml", **sections))


def verifying(ca, server, **more):
    return {**server, "client_ca_file": str(ca.certificate), "client_auth_type": "RequireAndVerifyClientCert",
            **more}


def is_served(daemon, context):
    try:
        return daemon.get(tls=context).status == 200
    except (OSError, http.client.HTTPException):
        return False


def handshake(daemon, context):
    with context.wrap_socket(socket.create_connection(("127.0.0.1", daemon.port)),
                             server_hostname="127.0.0.1") as connection:
        return connection.getpeercert()["serialNumber"], connection.cipher()[0]


def test_prometheus_gets_in_with_the_right_password_or_certificate_only(start_daemon, tmp_path, ca, server):
    by_password = start_daemon(web.write_config(tmp_path / "a.yml", tls_server_config=server,
                                                basic_auth_users=USERS))
    by_certificate = start_daemon(web.write_config(tmp_path / "b.yml",
                                                   tls_server_config=verifying(ca, server)))

    def job(name, daemon, files=None, **more):
        return {"job_name": name, "scheme": "https", "static_configs": [{"targets": [daemon.address]}],
                "tls_config": {"ca_file": ca.certificate, **(files or {})}, **more}

    # The foreign authority has our authority's name, or Go would not even offer its certificate.
    jobs = [job("password", by_password, basic_auth={"username": "ann", "password": web.PASSWORD}),
            job("wrong password", by_password, basic_auth={"username": "ann", "password": "wrong"}),
            job("no password", by_password),
            job("certificate", by_certificate, ca.issue("client")),
            job("no certificate", by_certificate),
            job("foreign", by_certificate, web.Authority(tmp_path).issue("foreign")),
            job("expired", by_certificate, ca.issue("expired", days=0)),
            job("a server's", by_certificate, server)]
    with Prometheus(jobs=jobs) as prometheus:
        prometheus.wait_for(f"count(up) == {len(jobs)}")
        up = {labels["job"] for labels, _ in prometheus.query("max_over_time(up[1h]) == 1")}
        stored = {labels["job"] for labels, _ in prometheus.query("pmu_hardware_available")}
    assert up == stored == {"password", "certificate"}


def test_passwords_cover_every_route_and_headers_every_answer(serve):
    daemon = serve(basic_auth_users=USERS, http_server_config={"headers": {"X-Frame-Options": "deny"}})
    for path in ("/metrics", "/", "/config", "/-/healthy", "/-/ready", "/nowhere"):
        reply = daemon.get(path)
        assert reply.status == 401 and reply.headers["WWW-Authenticate"].startswith("Basic")
        assert reply.headers["X-Frame-Options"] == "deny"
    assert daemon.get(headers=web.login()).status == 200
    for wrong in (web.login("bob"), web.login(password=""), web.login(password="x" * 5000),
                  {"Authorization": "Basic !"}, {"Authorization": "Basic "}, {"Authorization": "Bearer a"}):
        assert daemon.get(headers=wrong).status == 401


@pytest.mark.parametrize("settings, served", [
    ({"client_auth_type": "VerifyClientCertIfGiven"}, {"none", "ours"}),
    ({"client_auth_type": "RequireAnyClientCert"}, {"ours", "foreign"}),
    ({"client_auth_type": "RequestClientCert"}, {"none", "ours", "foreign"}),
    ({"client_allowed_sans": ["a.example"]}, {"ours"}),
    ({"client_allowed_sans": ["127.0.0.9"], "max_version": "TLS12"}, {"ours"}),
    ({"client_allowed_sans": ["spiffe://a/b"], "client_auth_type": "VerifyClientCertIfGiven"}, {"ours"}),
    ({"client_allowed_sans": ["example"]}, set()),
    ({"client_allowed_sans": []}, set()),
])
def test_client_certificates(serve, tmp_path, ca, server, settings, served):
    daemon = serve(tls_server_config=verifying(ca, server, **settings))
    names = "DNS:a.example,IP:127.0.0.9,URI:spiffe://a/b"
    clients = {"none": None, "ours": ca.issue("ours", names=names),
               "foreign": web.Authority(tmp_path).issue("foreign", names=names)}
    assert {name for name, files in clients.items() if is_served(daemon, ca.client(files))} == served


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("settings, served", [
    ({}, {"TLSv1_2", "TLSv1_3"}), ({"min_version": "TLS13"}, {"TLSv1_3"}),
    ({"min_version": "TLS11", "max_version": "TLS12"}, {"TLSv1_1", "TLSv1_2"}),
    ({"cipher_suites": ["TLS_ECDHE_ECDSA_WITH_AES_256_CBC_SHA"]}, {"TLSv1_2", "TLSv1_3"}),
])
def test_versions(serve, ca, server, settings, served):
    def speaks(version):
        context = ca.client()
        context.set_ciphers("ALL:@SECLEVEL=0")
        context.minimum_version = context.maximum_version = ssl.TLSVersion[version]
        return is_served(daemon, context)

    daemon = serve(tls_server_config={**server, **settings})
    assert set(filter(speaks, ["TLSv1", "TLSv1_1", "TLSv1_2", "TLSv1_3"])) == served
    assert not is_served(daemon, None)


def test_only_listed_suites_and_curves_are_served(serve, ca):
    def offering(suite, curve="secp384r1"):
        context = ca.client()
        context.set_ciphers(suite)
        context.set_ecdh_curve(curve)
        return context

    suites = ["TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384", "TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256"]
    daemon = serve(tls_server_config={**ca.issue("rsa", "serverAuth", rsa=True), "max_version": "TLS12",
                                      "cipher_suites": suites, "curve_preferences": ["CurveP384"]})
    assert is_served(daemon, offering("ECDHE-RSA-AES256-GCM-SHA384"))
    assert is_served(daemon, offering("ALL"))
    assert not is_served(daemon, offering("ECDHE-RSA-AES128-GCM-SHA256"))
    assert not is_served(daemon, offering("ECDHE-RSA-CHACHA20-POLY1305"))
    assert not is_served(daemon, offering("ECDHE-RSA-AES256-GCM-SHA384", "prime256v1"))


def test_a_renewed_certificate_is_picked_up_and_a_broken_one_is_not(serve, ca):
    """Under root this also shows that the server, as nobody, gets at a key that only root can read."""
    files = ca.issue("renewed", "serverAuth")
    daemon = serve(tls_server_config=files)
    first = handshake(daemon, ca.client())
    ca.issue("renewed", "serverAuth")
    second = handshake(daemon, ca.client())
    assert second != first
    Path(files["key_file"]).write_text("half a key")
    assert handshake(daemon, ca.client()) == handshake(daemon, ca.client()) == second
    assert daemon.log.count("previous web config stays") == 1


def test_changed_passwords_apply_at_once_and_a_broken_file_opens_nothing(serve, tmp_path):
    daemon = serve(basic_auth_users=USERS)
    assert daemon.get(headers=web.login()).status == 200
    web.write_config(tmp_path / "web.yml", basic_auth_users={"ann": web.bcrypt("new")})
    for text in (None, "basic_auth_users: [", ""):
        if text is not None:
            (tmp_path / "web.yml").write_text(text)
            daemon.signal(signal.SIGHUP)
        tries = ({}, web.login(), web.login(password="new"))
        assert [daemon.get(headers=headers).status for headers in tries] == [401, 401, 200]


def test_unfinished_handshakes_cost_nothing_and_make_way(serve, ca, server):
    def cpu_time():
        return [thread.read_text() for thread in Path(f"/proc/{daemon.pid}").glob("task/*/schedstat")
                if thread.parent.name != str(daemon.pid)]

    def is_asleep():
        before = cpu_time()
        time.sleep(0.3)
        return before and cpu_time() == before

    daemon = serve(tls_server_config=server)
    with contextlib.ExitStack() as stack:
        for _ in range(400):
            last = stack.enter_context(socket.create_connection(("127.0.0.1", daemon.port)))
            last.sendall(b"\x16\x03")
        assert is_served(daemon, ca.client())
        process.wait_until(is_asleep)
        assert not select.select([last], [], [], 0)[0], "it slept only once the deadline had closed them"
        assert daemon.stop() == 0


def test_rate_limit(serve):
    daemon = serve(rate_limit={"interval": "1h", "burst": 2})
    assert [daemon.get().status for _ in range(3)] == [200, 200, 429]


def test_inline_pem(serve, ca, server):
    inline = {"cert": Path(server["cert_file"]).read_text(), "key": Path(server["key_file"]).read_text()}
    assert is_served(serve(tls_server_config=inline), ca.client())


TLS = "tls_server_config:\n  cert_file: server.crt\n  key_file: server.key\n"


@pytest.mark.parametrize("text, named", [
    ("{}", None), ("tls_server_config: {}\n", None), (TLS, None),
    (TLS + "  prefer_server_cipher_suites: yes\n  curve_preferences: [X25519]\n", None),
    (TLS + "  client_ca_file: ca.crt\n  client_auth_type: RequireClientCert\n", None),
    ("http_server_config: {http2: true, headers: {Strict-Transport-Security: max-age=60}}", None),
    (f"\ufeffbasic_auth_users:\r\n  ann: {USERS['ann']}\r\n", None),
    ("tls_config: {}", "tls_config"),
    (TLS + "  client_ca_file: ca.crt\n", "client_auth_type"),
    (TLS + "  min_version: SSL3\n", "min_version"),
    (TLS + "  cipher_suites: [RC4]\n", "cipher_suites"),
    (TLS.replace("server.key", "ca.key"), "key_file"),
    (TLS.replace("server.crt", "missing.crt"), "cert_file"),
    ("basic_auth_users: {ann: plain}", "basic_auth_users"),
    ("http_server_config: {headers: {Server: a}}", "Server"),
])
def test_we_accept_and_refuse_what_the_toolkit_does(start_daemon, ca, server, text, named):
    path = ca.folder / "web.yml"
    path.write_text(text)
    assert (process.run("promtool", "check", "web-config", path, status=None).returncode != 0) == bool(named)
    if named:
        error = process.run(paths.daemon(), f"--web.config.file={path}", "--web.listen-address=127.0.0.1:0",
                            status=1, timeout=process.PATIENCE).stderr
        assert named in error and str(path) in error
    else:
        assert start_daemon(f"--web.config.file={path}").running


@pytest.mark.parametrize("text, remedy", [
    ("", "write {}"), ("# basic_auth_users:\n", "write {}"), ("basic_auth_users:\n", "basic_auth_users: {}"),
    ("tls_server_config:\n", "tls_server_config: {}"), (f"ann:{USERS['ann']}\n", "htpasswd"),
    (f"basic_auth_users:\n  ann:{USERS['ann']}\n", "htpasswd"),
    ("client_ca_file: ca.crt\n", "belongs under tls_server_config"),
    ("# 1\n# 2\n# 3\n# 4\nbasic_auth_users: \x01\n", "web.yml:5:"),
])
def test_an_unfinished_file_neither_starts_the_server_nor_opens_it(serve, tmp_path, text, remedy):
    daemon = serve(basic_auth_users=USERS)
    path = tmp_path / "web.yml"
    path.write_text(text)
    assert daemon.get().status == 401
    assert remedy in process.run(paths.daemon(), f"--web.config.file={path}",
                                 "--web.listen-address=127.0.0.1:0", status=1,
                                 timeout=process.PATIENCE).stderr
    path.write_text("{}")
    assert daemon.get().status == 200


def test_a_certificate_is_served_whatever_its_key_usage(serve, tmp_path):
    files = {"cert_file": str(tmp_path / "a.crt"), "key_file": str(tmp_path / "a.key")}
    process.run("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=a", "-addext",
                "keyUsage=keyEncipherment,dataEncipherment", "-keyout", files["key_file"], "-out",
                files["cert_file"])
    assert is_served(serve(tls_server_config=files), ssl._create_unverified_context())


def test_top_sends_no_password_in_the_clear_when_a_flag_asks_for_tls(serve, tmp_path, ca, server):
    (tmp_path / "password").write_text(web.PASSWORD)
    login = ["--once", "--cacert", ca.certificate, "--user=ann", "--password-file", tmp_path / "password"]
    process.pmuctl("top", serve(tls_server_config=server, basic_auth_users=USERS).address, *login)
    plain = serve(basic_auth_users=USERS)
    process.pmuctl("top", plain.address, *login, status=1)
    assert "https://" in process.pmuctl("top", plain.url, *login, status=None).stderr
