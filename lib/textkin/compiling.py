"""The one way that textkin compiles a function."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(**options: Any) -> Callable[[Function], Function]:
    """numba's `njit`, without the GIL, and cached on disk wherever something is writable."""

    def compile_lazily(function: Function) -> Function:
        compiled = numba.njit(nogil=True, error_model="numpy", **options)(function)
        # numba raises when it finds no folder to write in; each process then compiles for itself.
        with suppress(RuntimeError):
            compiled.enable_caching()
        return cast(Function, compiled)

    return compile_lazily
