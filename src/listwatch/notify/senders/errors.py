"""Why a target did not take a message. Its URL or command may be a secret, so no error repeats that."""

from listwatch.errors import ListwatchError

#: The 4xx answers that are about the address, the credentials or the moment, and not about the message.
_NOT_THE_MESSAGE = (401, 404, 405, 407, 408, 410, 421, 423, 425, 426, 429)


class Undelivered(ListwatchError):
    """The target did not take the message."""

    def __init__(
        self,
        message: str,
        status: int = 0,
        *,
        pause: float | None = None,
        is_timeout: bool = False,
        may_be_refusal: bool = False,
    ) -> None:
        super().__init__(message)
        #: A webhook's HTTP status, and the seconds of its Retry-After.
        self.status, self.pause = status, pause
        self.is_timeout = is_timeout or status in (408, 504)
        #: The target works, and does not want this message.
        self.is_refusal = 400 <= status < 500 and status not in _NOT_THE_MESSAGE and pause is None
        #: The message may have caused the error, or an outage.
        self.may_be_refusal = may_be_refusal or status == 500
