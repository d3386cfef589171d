"""On PostgreSQL, straight after a load, searches go through their indexes and stop once they have a page."""

import json
from hashlib import sha256

from listwatch.model.entry import file_entry
from listwatch.query import parse_query
from listwatch.store import open_database
from listwatch.store.postgres.session import PostgresReadTransaction
from listwatch.store.search.entries import search
from tests.support.index import record

FILES = 12_000


def digest(number):
    return sha256(str(number).encode()).hexdigest()


def steps(plan):
    yield plan
    for below in plan.get("Plans", ()):
        yield from steps(below)


async def test_a_page_is_found_by_index_without_reading_all_matches(postgres, postgres_url, monkeypatch):
    seen, fetch = [], PostgresReadTransaction.fetch

    async def explained(view, sql, *params):
        if "ORDER BY" in sql:
            [(plan,)] = await fetch(view, f"EXPLAIN (ANALYZE, FORMAT JSON) {sql}", *params)
            seen.extend(steps(json.loads(plan)[0]["Plan"]))
        return await fetch(view, sql, *params)

    files = [file_entry(f"common/{digest(n)[:12]}.py", size=n, sha256=digest(n)) for n in range(FILES)]
    async with open_database(postgres_url) as database:
        await record(database, "s", files)
        postgres.sql("SELECT gin_clean_pending_list('label_trigrams')", postgres_url)
        monkeypatch.setattr(PostgresReadTransaction, "fetch", explained)
        for text, index in [
            (digest(7), "version_sha256"),
            (f"sha256:{digest(7)[:8]}*", "version_sha256"),
            (digest(7)[:12], "version_sha256"),
            (f"name:={digest(7)[:12]}.py", "label_name"),
            (digest(7)[1:11], "label_trigrams"),
            (f"common size:>{FILES - 9}", "version_size"),
            ("common -zz -name:q path:py binary:false", "version_label"),
        ]:
            seen.clear()
            assert (await search(database, parse_query(text))).items
            assert index in {step.get("Index Name") for step in seen}, text
            read = [(it["Actual Rows"] + it.get("Rows Removed by Filter", 0)) * it["Actual Loops"] for it in seen]
            assert max(read) < FILES / 10, text
