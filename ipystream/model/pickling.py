"""Stand-ins for the objects of users that a `Result` holds, where they cannot be pickled."""

from __future__ import annotations

import pickle
from typing import Any


def picklable(value: Any, otherwise: Any) -> Any:
    """Return `value` if it survives pickling, and else `otherwise`."""
    try:
        pickle.loads(pickle.dumps(value))
    except Exception:
        return otherwise
    return value


def picklable_error(error: BaseException) -> BaseException:
    """Return the error, or one with the same name and message.

    An SDK's error often holds a connection, or has a constructor that pickle cannot call.
    """
    try:
        if str(pickle.loads(pickle.dumps(error))) == str(error):
            return error
    except Exception:
        pass
    return _stand_in(type(error).__name__, str(error))


def _stand_in(name: str, message: str) -> BaseException:
    kind = type(name, (Exception,), {"__reduce__": lambda _: (_stand_in, (name, message))})
    error: BaseException = kind(message)
    return error
