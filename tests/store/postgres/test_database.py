"""Opening a PostgreSQL database, and what is said when that cannot be done."""

import asyncio
import socket
import traceback
from contextlib import suppress
from urllib.parse import quote

import pytest

from listwatch.errors import DeadlineExceeded, ListwatchError, NoIndex, StoreError, StoreUnavailable, UsageError
from listwatch.model.entry import file_entry
from listwatch.query import parse_query
from listwatch.store import open_database
from listwatch.store.postgres import schema
from listwatch.store.search.entries import count_by, search
from tests.support.index import record
from tests.support.postgres import PASSWORD

TABLES = "SELECT count(*) FROM pg_tables WHERE schemaname = 'public'"


async def refusal(location, kind=StoreError, **options):
    """The message, which like all that a log would show with it is free of the password."""
    with pytest.raises(kind) as caught:
        async with open_database(location, **options):
            pass
    assert "s3cret" not in "".join(traceback.format_exception(caught.value))
    return str(caught.value)


async def keys(database, text, **options):
    return [entry.key for entry in (await search(database, parse_query(text), **options)).items]


async def test_nodes_that_start_at_once_migrate_once(postgres, postgres_url):
    async def node(number):
        async with open_database(postgres_url) as database:
            await record(database, f"s{number}", [file_entry("a")])

    assert "no index" in await refusal(postgres_url, NoIndex, create=False)
    assert postgres.sql(TABLES, postgres_url) == "0"
    await asyncio.gather(*map(node, range(4)))
    assert postgres.sql("SELECT id FROM version ORDER BY id", postgres_url).split() == ["1", "2", "3", "4"]


async def test_a_migration_is_whole_or_absent_and_a_newer_format_is_refused(postgres, postgres_url, tmp_path):
    async with open_database(postgres_url) as database:
        await record(database, "s", [file_entry("kept")])
    second = tmp_path / "0002.sql"
    schema.MIGRATIONS.append(second)
    try:
        second.write_text("ALTER TABLE source ADD note text; SELECT 1 / 0;")
        assert "division by zero" in await refusal(postgres_url)
        second.write_text("ALTER TABLE source ADD note text;")
        async with open_database(postgres_url) as database:
            assert await keys(database, "kept") == ["kept"]
    finally:
        schema.MIGRATIONS.pop()
    assert "newer listwatch" in await refusal(postgres_url)


async def test_another_programs_database_is_left_alone_but_a_schema_in_it_will_do(postgres, postgres_url):
    postgres.sql("CREATE TABLE source (a int); CREATE EXTENSION pg_trgm", postgres_url)
    assert "another program's database" in await refusal(postgres_url)
    assert "search_path" in await refusal(f"{postgres_url}?search_path=mine")
    postgres.sql("CREATE SCHEMA mine AUTHORIZATION listwatch", postgres_url)
    async with open_database(f"{postgres_url}?search_path=mine") as database:
        await record(database, "s", [file_entry("Straße")])
        assert await keys(database, "STRASSE") == ["Straße"]
    assert postgres.sql(TABLES, postgres_url) == "1"


async def test_each_cause_is_named(postgres, postgres_url, monkeypatch):
    monkeypatch.delenv("PGPASSWORD", raising=False)
    monkeypatch.setattr("listwatch.store.postgres.database._FIRST_PATIENCE", 0.1)
    assert "password authentication failed" in await refusal(postgres_url.replace(PASSWORD, "s3cret-other"))
    assert "password" in await refusal(postgres_url.replace(f":{PASSWORD}", ""))
    assert "createdb" in await refusal(f"{postgres_url}x")
    assert "TLS" in await refusal(f"{postgres_url}?sslmode=require")
    assert "sslmode" in await refusal(f"{postgres_url}?sslmode=always")
    assert "LATIN1" in await refusal(postgres.empty_database("TEMPLATE template0 ENCODING LATIN1 LOCALE 'C'"))
    postgres.sql(f"ALTER DATABASE {postgres_url.rpartition('/')[2]} OWNER TO postgres")
    assert "CREATE EXTENSION pg_trgm" in await refusal(postgres_url)
    postgres.sql("CREATE EXTENSION pg_trgm; REVOKE CREATE ON SCHEMA public FROM PUBLIC", postgres_url)
    assert "permission denied for schema public" in await refusal(postgres_url)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        nowhere = postgres_url.replace(f":{postgres.port}/", f":{closed.getsockname()[1]}/")
        assert "Connection refused" in await refusal(nowhere, StoreUnavailable)


async def test_a_schema_that_may_not_be_used_does_not_pass_for_an_absent_index(postgres, postgres_url):
    postgres.sql("CREATE SCHEMA closed", postgres_url)
    for name in ("closed", "absent"):
        assert "USAGE" in await refusal(f"{postgres_url}?search_path={name}", create=False)


async def test_a_faulty_tls_file_is_named_and_not_waited_out(postgres_url, tmp_path):
    (junk := tmp_path / "junk.pem").write_text("junk")
    for option in (f"sslrootcert={junk}", f"sslrootcert={tmp_path}", f"sslcert={junk}&sslkey={junk}"):
        assert "a TLS file for" in await refusal(f"{postgres_url}?sslmode=require&{option}")


async def test_every_part_of_the_address_may_be_an_option(postgres, postgres_url, monkeypatch):
    options = f"port={postgres.port}&dbname={postgres_url.rpartition('/')[2]}&user=listwatch&password={PASSWORD}"
    async with open_database(f"postgresql:///?host=127.0.0.1&{options}") as database:
        assert await keys(database, "") == []
    monkeypatch.setenv("PGHOST", "127.0.0.1,")
    assert "PG* variable" in await refusal(f"postgresql:///?{options}")


async def test_the_password_is_not_shown_wherever_it_stands(postgres, postgres_url):
    bare = postgres_url.replace(f":{PASSWORD}", "")
    for url in (postgres_url, f"{bare}?password={PASSWORD}", f" {postgres_url.replace('postgresql', 'Postgres')}\n"):
        async with open_database(url) as database:
            assert database.location == bare
    postgres.sql("CREATE ROLE odd LOGIN PASSWORD 's3cret@[a]+b:c' IN ROLE listwatch")
    where = bare.partition("@")[2]
    for url in (f"odd:s3cret@[a]+b:c@{where}", f"odd@{where}?password=s3cret%40[a]+b:c"):
        async with open_database(f"postgresql://{url}") as database:
            assert database.location == f"postgresql://odd@{where}"


@pytest.mark.parametrize(
    "location",
    [
        *(f"postgresql://me:{it}@db.invalid/x" for it in ("a/s3cret", "s3cret/a", "1/s3cret", "s3cret#a", "1?s3cret")),
        *(f"postgresql://db.invalid/x?{it}" for it in ("password=a&s3cret", "password=a&s3cret=b", "Password=s3cret")),
        "postgresql://me:s3cret/x",
        "postgresql://me:s3cret@db.invalid:99999/x",
        "postgresql://me:s3cret@[::1/x",
        "postgresql://me:s3cret%00@db.invalid/x",
        "postgresql:/me:s3cret@db.invalid/x",
        "postgresql+asyncpg://me:s3cret@db.invalid/x",
        "jdbc:postgresql://db.invalid/x?password=s3cret",
        "mysql://me:s3cret@db.invalid/x",
        "host=db.invalid password=s3cret",
        "sslmode=require password=s3cret",
        "Server=db.invalid;Password=s3cret",
        "me:s3cret@db.invalid/x",
        "db.invalid/x?password=s3cret",
        *(f"postgresql://db.invalid/x{it}password=s3cret" for it in ("&", ";", "?user=me?", "?search_path=a;")),
        *(f"postgresql://me:s3cret@{it}" for it in ("db.invalid,/x", ",db.invalid/x", "/x?host=db.invalid,")),
        *(f"postgresql://me:s3cret@db.invalid/x?{it}=1" for it in ("host", "port", "dbname", "user", "password")),
        "postgresql://me:s3cret@db.invalid/x?target_session_attrs=master",
    ],
)
async def test_a_faulty_address_is_not_quoted_and_makes_no_file(location, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "URL" in await refusal(location, UsageError)
    assert not list(tmp_path.iterdir())


async def test_a_missing_extra_and_a_faulty_lease_time_are_named(monkeypatch):
    monkeypatch.setenv("LISTWATCH_LEASE_SECONDS", "nan")
    assert "LISTWATCH_LEASE_SECONDS" in await refusal("postgresql://db.invalid/x", UsageError)
    monkeypatch.setattr("listwatch.store.find_spec", lambda _: None)
    assert "listwatch[postgres]" in await refusal("postgresql://db.invalid/x", ListwatchError)


async def test_a_deadline_stops_the_statement_on_the_server(postgres, postgres_url):
    async with open_database(postgres_url) as database:
        with pytest.raises(DeadlineExceeded):
            async with database.read(0.2) as view:
                await view.fetch("SELECT pg_sleep(60)")
        async with asyncio.timeout(20):
            while postgres.sql("SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'") != "0":
                await asyncio.sleep(0.05)
        assert await keys(database, "") == []


async def test_a_transaction_that_met_an_error_does_not_pass_for_committed(postgres_url):
    async def careless():
        async with open_database(postgres_url) as database, database.write() as transaction:
            with suppress(StoreError):
                await transaction.fetch("SELECT 1 / 0")

    with pytest.raises(StoreError, match="transaction is aborted"):
        await careless()


async def test_text_is_matched_and_sorted_alike_in_a_database_with_a_language(postgres):
    location = postgres.empty_database("TEMPLATE template0 LOCALE_PROVIDER icu ICU_LOCALE 'tr'")
    names = ["INDEX", "Zeta", "alpha", "é ΟΔΟΣ ﬁ\n'?%", "日本語.txt"]
    async with open_database(location) as database:
        await record(database, "s", [file_entry(it, url=f"https://example.org/{quote(it)}") for it in names[::-1]])
        assert await keys(database, "", sort="name") == names
        for word, name in (("index", 0), ("οδος", 3), ("FI", 3), ("日本語", 4), ("url:%c3%a9%20", 3)):
            assert await keys(database, word) == [names[name]]
        urls = {url for url, _ in await count_by(database, parse_query(""), "url")}
        assert urls == {f"https://example.org/{quote(it)}" for it in names}


async def test_values_too_long_for_a_btree_are_stored(postgres_url):
    long = "".join(f"{n**3:x}" for n in range(5000))
    async with open_database(postgres_url) as database:
        # A path may have 4,096 characters, and a B-tree's row 2,704 bytes.
        path = long[-4096:]
        await record(database, "s", [file_entry(path, listing=f"pkg:npm/{long}@1", host=long)])
        assert await keys(database, path[3000:3030]) == [path]
