"""Type aliases of the arrays that pass between stages."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

# OpenCV's stubs lose the element type, so these aliases inform the reader more than the type checker.
GrayImage: TypeAlias = NDArray[Any]  # 2-D uint8
Int8Array: TypeAlias = NDArray[Any]  # 2-D, a network's input
FloatArray: TypeAlias = NDArray[Any]
Size: TypeAlias = tuple[int, int]  # width, height

MAX_SIDE = 32_000  # OpenCV's warps store pixel coordinates in 16 bits
