"""Real nginx and PgBouncer, each on a loopback port in front of a server that a test has started."""

import os
import pwd
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.support.daemon import until
from tests.support.postgres import PASSWORD
from tests.support.programs import free_port, program


@contextmanager
def nginx(folder, server_block, port):
    paths = "".join(f"{it}_temp_path {folder}/{it};" for it in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    main = f"daemon off; master_process off; pid {folder}/nginx.pid; error_log stderr; events {{}}"
    (folder / "nginx.conf").write_text(f"{main} http {{ access_log off; {paths} {server_block} }}")
    with _running(port, "nginx", "-e", "stderr", "-p", folder, "-c", folder / "nginx.conf"):
        yield


@contextmanager
def pgbouncer(postgres, url, mode="session", settings=""):
    """Gives the URL that reaches the database at `url` through PgBouncer."""
    port = free_port()
    # PgBouncer refuses to run as root, and so cannot enter pytest's folder.
    owner = {} if os.geteuid() else {"user": pwd.getpwnam("nobody").pw_uid}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o755)
        (folder / "users").write_text(f'"listwatch" "{PASSWORD}"\n')
        (folder / "ini").write_text(
            f"[databases]\n{url.rpartition('/')[2]} = host=127.0.0.1 port={postgres.port}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            f"auth_type = scram-sha-256\nauth_file = {folder}/users\npool_mode = {mode}\n{settings}\n"
        )
        with _running(port, "pgbouncer", folder / "ini", **owner):
            yield url.replace(f":{postgres.port}/", f":{port}/")


@contextmanager
def _running(port, name, *arguments, **options):
    def listens():
        assert process.poll() is None, f"{name} has stopped"
        with socket.socket() as client:
            return client.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen([program(name), *arguments], **options) as process:
        try:
            until(listens)
            yield
        finally:
            process.kill()
