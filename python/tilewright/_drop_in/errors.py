"""How the drop-in gives a call back to TT-NN."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator


class NotReproducibleError(Exception):
    """The call must go to TT-NN. The message is the reason, and is the same for like calls."""


@contextlib.contextmanager
def leaving_errors_to_ttnn() -> Iterator[None]:
    """What we refuse, TT-NN may accept, or refuse in the words that its callers expect."""
    try:
        yield
    except (KeyError, RuntimeError, TypeError) as error:
        raise NotReproducibleError(str(error).partition("\n")[0]) from error
