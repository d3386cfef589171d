"""Repositories that the real tools make, and what the real clients report of them."""

import gzip
import hashlib
import json
import os
import shutil
import subprocess
from contextlib import contextmanager

from tests.support.programs import call, free_port, program, running


def run(name, *arguments, **options):
    program(name)
    done = subprocess.run([name, *map(str, arguments)], capture_output=True, **options)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout


def apt_settings(folder, url, suite="stable", more=""):
    """The environment of an apt that keeps everything in `folder`, and knows one repository."""
    for part in ("etc/apt/apt.conf.d", "etc/apt/preferences.d", "var/lib/apt/lists/partial", "var/cache/apt"):
        (folder / part).mkdir(parents=True, exist_ok=True)
    (folder / "status").touch()
    (folder / "etc/apt/sources.list").write_text(f"deb [trusted=yes] {url} {suite} main\n")
    (folder / "apt.conf").write_text(
        f'Dir "{folder}"; Dir::State::status "{folder}/status"; APT::Architecture "amd64"; '
        f'Acquire::Languages "none"; Acquire::http::Proxy "DIRECT"; {more}'
    )
    return {"PATH": os.environ["PATH"], "APT_CONFIG": str(folder / "apt.conf")}


class RealApt:
    keys = (("type", "apt"), ("suites", "stable"))
    arch, portable, top = "amd64", "all", "dists/stable/Release"

    def __init__(self, folder):
        self.folder, self.root = folder, folder / "served"
        (self.root / "pool").mkdir(parents=True)

    def build(self, name, version, arch, text="", requires=""):
        tree = self.folder / "tree"
        shutil.rmtree(tree, ignore_errors=True)
        (tree / "DEBIAN").mkdir(parents=True, mode=0o755)
        (tree / "usr/share" / name).mkdir(parents=True)
        (tree / "usr/share" / name / "read me").write_text(text)
        control = f"Package: {name}\nVersion: {version}\nArchitecture: {arch}\nMaintainer: Acme\nDescription: a tool\n"
        (tree / "DEBIAN/control").write_text(control + (f"Depends: {requires}\n" if requires else ""))
        file = self.root / "pool" / f"{name}_{version.rpartition(':')[2]}_{arch}.deb"
        run("dpkg-deb", "--root-owner-group", "-Zgzip", "--build", tree, file)
        return file

    def index(self):
        suite = self.root / "dists/stable"
        shutil.rmtree(suite, ignore_errors=True)
        (suite / "main/binary-amd64").mkdir(parents=True)
        for command, path in (("packages", "main/binary-amd64/Packages"), ("contents", "main/Contents-amd64")):
            (suite / path).write_bytes(index := run("apt-ftparchive", command, "pool", cwd=self.root))
            (suite / f"{path}.gz").write_bytes(gzip.compress(index))
        fields = {"Origin": "Acme", "Suite": "stable", "Components": "main", "Architectures": "amd64"}
        options = [f"-oAPT::FTPArchive::Release::{name}={value}" for name, value in fields.items()]
        (suite / "Release").write_bytes(run("apt-ftparchive", *options, "release", suite))

    def reported(self, url):
        """The name, version, architecture and size of each package, by apt."""
        shutil.rmtree(self.folder / "client", ignore_errors=True)
        env = apt_settings(self.folder / "client", url)
        run("apt-get", "update", "--error-on=any", env=env)
        names = run("apt-cache", "pkgnames", env=env).decode().split()
        paragraphs = run("apt-cache", "show", *names, env=env).decode().strip().split("\n\n")
        rows = [dict(line.split(": ", 1) for line in paragraph.splitlines()) for paragraph in paragraphs]
        return {(row["Package"], row["Version"], row["Architecture"], int(row["Size"])) for row in rows}


class RealRpm:
    keys = (("type", "rpm"), ("vendor", "acme"))
    arch, portable, top = "x86_64", "noarch", "repodata/repomd.xml"

    def __init__(self, folder):
        self.folder, self.root = folder, folder / "served"
        self.root.mkdir(parents=True)

    def build(self, name, version, arch, text="", requires=""):
        epoch, _, rest = version.rpartition(":")
        upstream, release = rest.split("-")
        tags = {"Name": name, "Epoch": epoch, "Version": upstream, "Release": release, "Requires": requires}
        spec = "".join(f"{tag}: {value}\n" for tag, value in tags.items() if value)
        spec += (
            "Summary: a tool\nLicense: MIT\n%description\nIt writes </package>.\n"
            f"%install\nmkdir -p %{{buildroot}}/usr/share/{name}\n"
            f"echo '{text}' > '%{{buildroot}}/usr/share/{name}/read me'\n%files\n/usr/share/{name}\n"
        )
        (self.folder / "tool.spec").write_text(spec)
        macros = [f"--define=_topdir {self.folder}/build", f"--define=_rpmdir {self.root}"]
        run("rpmbuild", "-bb", "--target", arch, *macros, self.folder / "tool.spec")
        return self.root / arch / f"{name}-{rest}.{arch}.rpm"

    def index(self):
        run("createrepo_c", "--no-database", "--general-compress-type=xz", self.root)

    def reported(self, url):
        client = self.folder / "client"
        shutil.rmtree(client, ignore_errors=True)
        client.mkdir()
        (client / "dnf.conf").write_text(f"[main]\nreposdir={client}\n[acme]\nbaseurl={url}\nproxy=_none_\n")
        options = ["-q", "-c", client / "dnf.conf", "--installroot", client, "--releasever=1", "--forcearch=x86_64"]
        lines = run("dnf", *options, "repoquery", "--qf", "%{name} %{evr} %{arch} %{downloadsize}\n").decode()
        rows = map(str.split, filter(None, lines.splitlines()))
        return {(name, version, arch, int(size)) for name, version, arch, size in rows}


class RealRegistry:
    """docker-registry, with the image acme/tool."""

    def __init__(self, folder, port):
        self.folder, self.url, self._image = folder, f"http://127.0.0.1:{port}", f"docker://127.0.0.1:{port}/acme/tool"

    @classmethod
    @contextmanager
    def started(cls, folder):
        registry = cls(folder, port := free_port())
        storage = {"filesystem": {"rootdirectory": str(folder / "storage")}, "delete": {"enabled": True}}
        settings = {"version": "0.1", "storage": storage, "http": {"addr": f"127.0.0.1:{port}"}}
        (folder / "registry.yml").write_text(json.dumps(settings))
        command = [program("docker-registry"), "serve", folder / "registry.yml"]
        with running(command, lambda: call("GET", f"{registry.url}/v2/")):
            yield registry

    def push(self, tag, text, *, form="oci", platforms=()):
        """An image, or with `platforms` an index of images. `form` is "oci" or Docker's "v2s2"."""
        layout = self.folder / "layout"
        (layout / "blobs/sha256").mkdir(parents=True, exist_ok=True)

        def blob(kind, value):
            data = value if isinstance(value, bytes) else json.dumps(value).encode()
            (layout / "blobs/sha256" / (digest := hashlib.sha256(data).hexdigest())).write_bytes(data)
            return {"mediaType": f"application/vnd.oci.image.{kind}", "digest": f"sha256:{digest}", "size": len(data)}

        def image(arch):
            empty, platform = bytes(1024), {"architecture": arch, "os": "linux"}
            layers = {"type": "layers", "diff_ids": [f"sha256:{hashlib.sha256(empty).hexdigest()}"]}
            config = blob("config.v1+json", {**platform, "author": text, "rootfs": layers})
            layer = blob("layer.v1.tar+gzip", gzip.compress(empty, mtime=0))
            manifest = {"schemaVersion": 2, "config": config, "layers": [layer]}
            return blob("manifest.v1+json", manifest) | {"platform": platform}

        index = {"schemaVersion": 2, "manifests": list(map(image, platforms))}
        top = blob("index.v1+json", index) if platforms else image("amd64")
        (layout / "index.json").write_text(json.dumps({"schemaVersion": 2, "manifests": [top]}))
        (layout / "oci-layout").write_text('{"imageLayoutVersion": "1.0.0"}')
        self._skopeo(
            "copy", "--all", f"--format={form}", "--dest-tls-verify=false", f"oci:{layout}", f"{self._image}:{tag}"
        )

    def delete(self, tag):
        self._skopeo("delete", "--tls-verify=false", f"{self._image}:{tag}")

    def reported(self):
        """The SHA-256 of each tag's manifest, by skopeo."""
        tags = json.loads(self._skopeo("list-tags", "--tls-verify=false", self._image))["Tags"]
        manifests = {
            tag: self._skopeo("inspect", "--raw", "--tls-verify=false", f"{self._image}:{tag}") for tag in tags
        }
        return {tag: hashlib.sha256(manifest).hexdigest() for tag, manifest in manifests.items()}

    def _skopeo(self, *arguments):
        return run(
            "skopeo", "--insecure-policy", *arguments, env={"PATH": os.environ["PATH"], "HOME": str(self.folder)}
        )
