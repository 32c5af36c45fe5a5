"""How the kernels that allocate nothing are compiled.

They count no references to their arrays. That spares an atomic operation for each slice and call,
and about a third of the time to compile. Their callers give them the room that they need.
"""

from typing import Any

from numba import njit

_LEAN: dict[str, Any] = {"nogil": True, "_nrt": False, "no_cfunc_wrapper": True}


def kernel(**options: Any) -> Any:
    """Compile a function that Python calls. It cannot make or return an array."""
    return njit(cache=True, **_LEAN, **options)


def inner(**options: Any) -> Any:
    """Compile a function that only kernels call. A way in from Python would double the time."""
    return njit(no_cpython_wrapper=True, **_LEAN, **options)
