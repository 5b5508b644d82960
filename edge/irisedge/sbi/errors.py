"""SBI's error codes."""

from enum import IntEnum


class ErrorCode(IntEnum):
    NOT_REGISTERED = 100
    NO_EYE = 101
    EXTRACTION_FAILED = 102
    WRONG_ORIENTATION = 105
    UNKNOWN_DEVICE = 106
    KEY_EXPIRED = 107
    UNSUPPORTED_COUNT = 109
    NOT_READY = 110
    BUSY = 111
    INVALID_TRANSACTION_ID = 112
    NOT_CONNECTED = 202
    # The specification leaves the codes from 500 to the vendor.
    INVALID_REQUEST = 501
    UNSUPPORTED_METHOD = 502
    FORBIDDEN = 503
    SUBJECT_CHANGED = 504
    UNKNOWN_SIDE = 505
    IRIS_TOO_SMALL = 506


class SbiError(Exception):
    """Ends a request with an `error` object of `code` and `message`."""

    def __init__(self, code: ErrorCode, message: str) -> None:
        super().__init__(message)
        self.code = code
