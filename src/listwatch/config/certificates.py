"""Reading a `ca_file`, however it was saved."""

from pathlib import Path

from listwatch.model.text import decode_file


def read_certificates(file: Path) -> str | bytes:
    """PEM text or DER bytes, as `SSLContext.load_verify_locations` takes them. Raises OSError."""
    data = file.read_bytes()
    text = decode_file(data)
    # Bundles have comments in any script, which the ssl module refuses.
    return text.encode("ascii", "ignore").decode() if "-----BEGIN" in text else data


def check_certificates(file: Path) -> Path:
    """Raises ValueError unless the file holds a certificate."""
    import ssl

    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=read_certificates(file))
    except (ssl.SSLError, ValueError):
        raise ValueError(f"{file} holds no certificate in PEM or DER form") from None
    except OSError as error:
        raise ValueError(f"cannot read {file}: {error.strerror}") from None
    return file
