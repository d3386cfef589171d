"""Reading a `ca_file`, however it was saved."""

from pathlib import Path

from listwatch.model.text import decode_file


def read_certificates(file: Path) -> str | bytes:
    """PEM text or DER bytes, as `SSLContext.load_verify_locations` takes them. Raises OSError."""
    data = file.read_bytes()
    text = decode_file(data)
    # Bundles have comments in any script, which the ssl module refuses.
    return text.encode("ascii", "ignore").decode() if "-----BEGIN" in text else data
