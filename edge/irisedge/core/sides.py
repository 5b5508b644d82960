"""The sides of a person's eyes. The configuration imports this module, so it must not import NumPy."""

from typing import Literal

Side = Literal["left", "right"]

SIDES: tuple[Side, Side] = ("right", "left")  # in the order of collection
OPPOSITE_SIDE: dict[Side, Side] = {"right": "left", "left": "right"}
