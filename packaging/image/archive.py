"""archive.py FILE VERSION ARCH=FOLDER...: writes an OCI archive with an image of each folder.

It prints the digest of their index. The same files give the same digest.
"""
import gzip
import hashlib
import io
import json
import subprocess
import sys
import tarfile
from typing import Any

Json = dict[str, Any]
MEDIA = "application/vnd.oci.image"
CONFIG = {"Entrypoint": ["/usr/bin/pmu-exporter"], "Env": ["PATH=/usr/bin"],
          "ExposedPorts": {"10074/tcp": {}}}


def digest(data: bytes) -> str:
    return f"sha256:{hashlib.sha256(data).hexdigest()}"


def add_file(archive: tarfile.TarFile, name: str, data: bytes) -> None:
    entry = tarfile.TarInfo(name)
    entry.size = len(data)
    archive.addfile(entry, io.BytesIO(data))


def add_blob(archive: tarfile.TarFile, kind: str, data: bytes) -> Json:
    add_file(archive, f"blobs/{digest(data).replace(':', '/')}", data)
    return {"mediaType": f"{MEDIA}.{kind}", "digest": digest(data), "size": len(data)}


def document(kind: str, **members: object) -> bytes:
    return json.dumps({"schemaVersion": 2, "mediaType": f"{MEDIA}.{kind}", **members}).encode()


def add_image(archive: tarfile.TarFile, arch: str, folder: str) -> Json:
    layer = subprocess.check_output(["tar", "--create", "--sort=name", "--mtime=@0", "--owner=0", "--group=0",
                                     "--numeric-owner", "--mode=go=rX", "--directory", folder, "."])
    platform = {"architecture": arch, "os": "linux"}
    config = json.dumps({**platform, "config": CONFIG,
                         "rootfs": {"type": "layers", "diff_ids": [digest(layer)]}})
    manifest = document("manifest.v1+json", config=add_blob(archive, "config.v1+json", config.encode()),
                        layers=[add_blob(archive, "layer.v1.tar+gzip", gzip.compress(layer, 6, mtime=0))])
    return add_blob(archive, "manifest.v1+json", manifest) | {"platform": platform}


def main(file: str, version: str, *roots: str) -> None:
    with tarfile.open(file, "w") as archive:
        images = [add_image(archive, *root.split("=", 1)) for root in roots]
        index = add_blob(archive, "index.v1+json", document("index.v1+json", manifests=images))
        index["annotations"] = {"org.opencontainers.image.ref.name": version}
        add_file(archive, "index.json", document("index.v1+json", manifests=[index]))
        add_file(archive, "oci-layout", b'{"imageLayoutVersion": "1.0.0"}')
    print(index["digest"])


if __name__ == "__main__":
    main(*sys.argv[1:])
