"""The one way that textkin compiles a function."""

import os
from collections.abc import Callable
from typing import Any, cast

import numba
from numba.core.caching import FunctionCache


class _LeanCache(FunctionCache):  # type: ignore[misc]
    """Loads code without setting up numba's compiler, which costs `cache=True` 0.3 s in each process."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        return self._load_overload(sig, target_context)


def kernel[Function: Callable[..., Any]](**options: Any) -> Callable[[Function], Function]:
    """numba's `njit`, without the GIL, and cached on disk wherever something is writable."""

    def compile_lazily(function: Function) -> Function:
        jit = numba.njit(nogil=True, error_model="numpy", **options)
        compiled = jit(function)
        try:
            compiled._cache = (FunctionCache if options.get("_nrt", True) else _LeanCache)(function)
            # For a module in a zip file, numba picks a folder without trying it.
            os.makedirs(compiled.stats.cache_path, exist_ok=True)
        except RuntimeError, OSError:  # each process then compiles for itself
            compiled = jit(function)
        return cast(Function, compiled)

    return compile_lazily


# For code that allocates nothing. Without reference counts it compiles sooner and runs faster.
loop = kernel(_nrt=False)
# For a part of such a loop, which only compiled code calls.
step = kernel(_nrt=False, forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True)
