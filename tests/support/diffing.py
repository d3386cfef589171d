"""A diff of what an index holds, for which no registry is asked."""

from listwatch.diff.request import DiffRequest, answer


async def diff(database, a, b, *, wheel=None, callers=False, allow_local=True):
    return await answer(DiffRequest(a, b, wheel, callers, is_remote=not allow_local), database, None)
