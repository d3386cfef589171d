"""Errors as answers: an RFC 9457 problem for programs, a page for people."""

import json
import logging
from collections.abc import Mapping
from http import HTTPStatus

from aiohttp import web
from aiohttp.typedefs import Handler

from listwatch.errors import DeadlineExceeded, ListwatchError, StoreUnavailable, UsageError
from listwatch.web.rendering import page

MAX_BODY = 4 * 1024**2

_log = logging.getLogger(__name__)
_DETAILS = {
    404: "there is nothing at this address: check it for a typing error",
    405: "this address does not take that method; /api lists the routes",
    413: f"the request is larger than {MAX_BODY // 1024**2} MB: send it in parts",
}


class Refusal(ListwatchError):
    """An error that has an HTTP status of its own."""

    def __init__(self, status: int, detail: str, headers: Mapping[str, str] | None = None) -> None:
        super().__init__(detail)
        self.status = status
        self.headers = headers or {}


def status_of(error: ListwatchError) -> int:
    if isinstance(error, Refusal):
        return error.status
    if isinstance(error, UsageError):
        return 400
    # No 5xx for a heavy query: the client should change it, and proxies would send it again as it is.
    if isinstance(error, DeadlineExceeded):
        return 422
    return 503 if isinstance(error, StoreUnavailable) else 500


def wants_page(request: web.Request) -> bool:
    return not request.path.startswith("/api/") and request.path not in ("/metrics", "/feed.atom", "/alerts.atom")


@web.middleware
async def explain(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except web.HTTPError as error:
        allowed = {"Allow": error.headers["Allow"]} if "Allow" in error.headers else {}
        return _answer(request, error.status, _DETAILS.get(error.status, error.reason), allowed)
    except ListwatchError as error:
        status = status_of(error)
        headers = error.headers if isinstance(error, Refusal) else {"Retry-After": "5"} if status == 503 else {}
        return _answer(request, status, str(error), headers)
    except web.HTTPException:
        raise
    except ConnectionError:
        return _answer(request, 400, "the connection was lost before the request was whole", {})
    except Exception:
        _log.exception("%s %r failed", request.method, request.path)
        return _answer(request, 500, "this is a fault in listwatch: the server's log has the details", {})


def _answer(request: web.Request, status: int, detail: str, headers: Mapping[str, str]) -> web.Response:
    title = HTTPStatus(status).phrase
    if wants_page(request):
        response = page(request, "problem.html", status=status, title=title, detail=detail)
    else:
        problem = {"type": "about:blank", "title": title, "status": status, "detail": detail}
        response = web.Response(body=json.dumps(problem).encode(), content_type="application/problem+json")
        response.set_status(status)
    response.headers.update(headers)
    return response
