"""A fake of the part of libcamera's binding that the driver uses."""

from types import SimpleNamespace


class ColorSpace:
    @staticmethod
    def Sycc():
        return SimpleNamespace(range=SimpleNamespace(name="Full"))
