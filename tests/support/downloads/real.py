"""Real MinIO, Azurite and Gitea, each set to contact nobody, with the few calls that fill them."""

import base64
import hmac
import io
import json
import os
import shutil
import subprocess
import tarfile
from contextlib import contextmanager
from urllib.parse import quote, urlencode

from botocore.auth import S3SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

from tests.support.programs import call, free_port, own_folder, program, running


class Minio:
    ACCESS_KEY, SECRET_KEY = "listwatch-access", "listwatch/secret+key"

    def __init__(self, url):
        self.url = url

    @classmethod
    @contextmanager
    def started(cls, folder):
        server = cls(f"http://127.0.0.1:{free_port()}")
        env = {"MINIO_ROOT_USER": cls.ACCESS_KEY, "MINIO_ROOT_PASSWORD": cls.SECRET_KEY, "HOME": str(folder)}
        env |= {"MINIO_UPDATE": "off", "MINIO_BROWSER": "off", "MINIO_DRIVE_SYNC": "off", "MINIO_API_ODIRECT": "off"}
        command = [program("minio"), "server", "--address", server.url.removeprefix("http://"), folder / "data"]
        with running(command, lambda: server.call("GET", "/"), env=env | {"PATH": os.environ["PATH"]}):
            yield server

    def call(self, method, target, body=b"", headers=None):
        request = AWSRequest(method, self.url + target, headers, body)
        S3SigV4Auth(Credentials(self.ACCESS_KEY, self.SECRET_KEY), "s3", "us-east-1").add_auth(request)
        return call(method, self.url + target, body, dict(request.headers.items()))

    def create(self, bucket, *, public):
        self.call("PUT", f"/{bucket}")
        if public:
            resources = [f"arn:aws:s3:::{bucket}", f"arn:aws:s3:::{bucket}/*"]
            rule = {"Effect": "Allow", "Principal": "*", "Action": ["s3:ListBucket", "s3:GetObject"]}
            policy = {"Version": "2012-10-17", "Statement": [rule | {"Resource": resources}]}
            self.call("PUT", f"/{bucket}?policy=", json.dumps(policy).encode())

    def put(self, bucket, key, body):
        self.call("PUT", f"/{bucket}/{quote(key)}", body)

    def put_many(self, bucket, files):
        """In one request: MinIO unpacks an archive that is marked so."""
        packed = io.BytesIO()
        with tarfile.open(fileobj=packed, mode="w") as archive:
            for key, body in files.items():
                member = tarfile.TarInfo(key)
                member.size, member.mtime = len(body), 1_700_000_000
                archive.addfile(member, io.BytesIO(body))
        self.call("PUT", f"/{bucket}/all.tar", packed.getvalue(), {"X-Amz-Meta-Snowball-Auto-Extract": "true"})


class Azurite:
    _ACCOUNT, _KEY = "listwatch", b"a key for tests"

    def __init__(self, port):
        self.url = f"http://127.0.0.1:{port}/{self._ACCOUNT}"
        fields = {"sp": "rwdlc", "ss": "b", "srt": "sco", "st": "", "se": "2099-01-01T00:00:00Z"}
        fields |= {"sip": "", "spr": "", "sv": "2019-12-12"}
        signature = hmac.digest(self._KEY, "\n".join([self._ACCOUNT, *fields.values(), ""]).encode(), "sha256")
        self.sas_token = urlencode({k: v for k, v in fields.items() if v} | {"sig": base64.b64encode(signature)})

    @classmethod
    @contextmanager
    def started(cls, folder):
        server = cls(port := free_port())
        options = ["--blobHost", "127.0.0.1", "--blobPort", str(port), "--inMemoryPersistence", "--disableTelemetry"]
        env = {"PATH": os.environ["PATH"], "AZURITE_ACCOUNTS": f"{cls._ACCOUNT}:{base64.b64encode(cls._KEY).decode()}"}
        with running(
            [program("azurite-blob"), *options], lambda: server.call("GET", "?comp=list"), env=env, cwd=folder
        ):
            yield server

    def call(self, method, target, body=b"", headers=None):
        return call(method, f"{self.url}/{target}{'&' if '?' in target else '?'}{self.sas_token}", body, headers)

    def create(self, container, *, public):
        self.call(
            "PUT", f"{container}?restype=container", b"", {"x-ms-blob-public-access": "container"} if public else {}
        )

    def put(self, container, key, body):
        self.call("PUT", f"{container}/{quote(key)}", body, {"x-ms-blob-type": "BlockBlob"})


_GITEA_SETTINGS = """
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
[security]
INSTALL_LOCK = true
[api]
MAX_RESPONSE_ITEMS = {page_size}
[picture]
DISABLE_GRAVATAR = true
[actions]
ENABLED = false
[cron]
ENABLED = false
[cron.update_checker]
ENABLED = false
"""


class Gitea:
    #: Set low, so that a few releases fill several pages.
    PAGE_SIZE = 3

    def __init__(self, url):
        self.url, self.token = url, None

    @classmethod
    @contextmanager
    def started(cls):
        installed, port = program("gitea"), free_port()
        server = cls(f"http://127.0.0.1:{port}")
        with own_folder() as (folder, options):
            # Gitea refuses to run as root, and another user may be unable to reach where it is installed.
            gitea = [shutil.copy(installed, folder), "--work-path", folder, "--config", folder / "app.ini"]
            (folder / "app.ini").write_text(_GITEA_SETTINGS.format(port=port, page_size=cls.PAGE_SIZE))
            (folder / "app.ini").chmod(0o666)
            with running([*gitea, "web"], lambda: call("GET", f"{server.url}/api/v1/version"), **options):
                user = [
                    "--username=acme",
                    "--email=acme@example.org",
                    "--random-password",
                    "--must-change-password=false",
                ]
                command = [*gitea, "admin", "user", "create", *user, "--access-token"]
                server.token = subprocess.check_output(command, text=True, **options).partition("created... ")[2][:40]
                yield server

    def call(self, method, path, body=None):
        is_upload = isinstance(body, bytes)
        headers = {"Content-Type": f"application/{'octet-stream' if is_upload else 'json'}"}
        headers["Authorization"] = f"token {self.token}"
        answer = call(method, f"{self.url}/api/v1{path}", body if is_upload else json.dumps(body).encode(), headers)
        return json.loads(answer or "null")

    def create(self, name, *, public):
        self.call("POST", "/user/repos", {"name": name, "auto_init": True, "private": not public})

    def release(self, name, tag, **fields):
        """Returns the release's path in the API."""
        release = self.call("POST", f"/repos/acme/{name}/releases", {"tag_name": tag, "name": tag} | fields)
        return f"/repos/acme/{name}/releases/{release['id']}"

    def upload(self, release, name, body):
        """Returns the asset's path in the API."""
        return f"{release}/assets/{self.call('POST', f'{release}/assets?name={quote(name)}', body)['id']}"
