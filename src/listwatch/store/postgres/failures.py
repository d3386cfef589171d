"""What PostgreSQL's errors mean to the person who sees them."""

import os
import ssl

import asyncpg

from listwatch.errors import StoreError, StoreUnavailable

#: All that the driver raises.
FAILURES = (asyncpg.PostgresError, asyncpg.InterfaceError, asyncpg.InternalClientError, OSError)

#: By SQLSTATE or its start: a cut connection; a shutdown or start; a session ended for idling; a deadlock or a
#: conflict with recovery; too many connections; a lock not granted; a standby, as after a failover.
_PASSING = ("0800", "57P", "25P03", "40", "53300", "55P03", "25006")
_ADVICE = {
    "28P01": "check the password in the URL, PGPASSWORD or ~/.pgpass",
    "28000": "check the user in the URL, and the server's pg_hba.conf",
    "3D000": "make it with `createdb`, or correct the URL",
    "42501": "connect as the database's owner, or grant this user that right",
    "53100": "free some space on the server and run again; what was committed is kept",
    "25006": "the server is a standby or read-only, so name the primary in the URL",
}


def explain(error: Exception, location: str, *, is_cut: bool = False) -> StoreError:
    """`is_cut` says that the connection closed, which the driver reports in many ways."""
    code = getattr(error, "sqlstate", None) or ""
    reason = _reason(error) + (f"; {_ADVICE[code]}" if code in _ADVICE else "")
    if isinstance(error, ssl.SSLCertVerificationError) or "rejected SSL upgrade" in reason:
        return StoreError(f"{location} gave no trusted TLS connection: {reason}; check sslmode and sslrootcert")
    if isinstance(error, IsADirectoryError) or _is_faulty_pem(error):
        return StoreError(
            f"a TLS file for {location} cannot be used: {reason}; check sslrootcert, sslcert, sslkey and sslpassword"
        )
    if is_cut or code.startswith(_PASSING) or isinstance(error, OSError | asyncpg.TargetServerAttributeNotMatched):
        return StoreUnavailable(f"{location} is not available: {reason}")
    return StoreError(f"{location} gave an error: {reason}")


def _is_faulty_pem(error: Exception) -> bool:
    return isinstance(error, ssl.SSLError) and ("[X509" in str(error) or "PEM lib" in str(error))


def _reason(error: Exception) -> str:
    if isinstance(error, TimeoutError):
        return "it did not answer in time"
    if isinstance(error, ConnectionError | FileNotFoundError) and error.errno:
        return f"{os.strerror(error.errno)}; check that the server runs, and the host, port and files in the URL"
    return str(error).partition("\n")[0] or type(error).__name__
