"""Certificates, passwords and web configs for tests of --web.config.file."""
import base64
import ctypes
import functools
import secrets
import ssl

import yaml

from support import process

PASSWORD = "correct horse"


@functools.cache
def bcrypt(password, cost=4):
    crypt = ctypes.CDLL("libcrypt.so.1").crypt
    crypt.restype = ctypes.c_char_p
    return crypt(password.encode(), f"$2y${cost:02}${secrets.token_hex(11)}".encode()).decode()


def login(user="ann", password=PASSWORD):
    return {"Authorization": "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()}


def write_config(path, **sections):
    """Replaces the file in one step, and returns the flag that names it."""
    path.with_suffix(".new").write_text(yaml.safe_dump(sections, sort_keys=False))
    path.with_suffix(".new").replace(path)
    return f"--web.config.file={path}"


class Authority:
    """A certificate authority. What it issues is NAME.crt and NAME.key in its folder."""

    def __init__(self, folder, name="ca"):
        self.folder, self.certificate, self._key = folder, folder / f"{name}.crt", folder / f"{name}.key"
        self._request(name, "-x509", "-addext", "keyUsage=keyCertSign", "-out", self.certificate)

    def _request(self, name, *arguments, rsa=False):
        kind = ["rsa:2048"] if rsa else ["ec", "-pkeyopt", "ec_paramgen_curve:P-256"]
        return process.run("openssl", "req", "-newkey", *kind, "-nodes", "-subj", f"/CN={name}",
                           "-keyout", self.folder / f"{name}.key", *arguments).stdout

    def issue(self, name, purpose="clientAuth", names="IP:127.0.0.1", days=2, rsa=False):
        """Returns its files under the keys that both a web config and Prometheus use."""
        request = self._request(name, "-addext", f"subjectAltName={names}",
                                "-addext", f"extendedKeyUsage={purpose}", rsa=rsa)
        files = {"cert_file": str(self.folder / f"{name}.crt"), "key_file": str(self.folder / f"{name}.key")}
        process.run("openssl", "x509", "-req", "-CA", self.certificate, "-CAkey", self._key, "-days", days,
                    "-copy_extensions", "copy", "-out", files["cert_file"], input=request)
        return files

    def client(self, files=None):
        """A context that trusts this authority, and shows the certificate in `files`."""
        context = ssl.create_default_context(cafile=self.certificate)
        if files:
            context.load_cert_chain(files["cert_file"], files["key_file"])
        return context
