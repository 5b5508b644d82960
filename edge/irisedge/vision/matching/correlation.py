"""Correlate iris codes over a range of rotations, each side of the iris separately.

All correlators return the same values, as an array of shape (sides, shifts, probes, gallery).
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from irisedge.core.arrays import FloatArray
from irisedge.vision.matching.encoder import ROW_COUNT, SIDE_WIDTH

MAX_SHIFT = 16  # in columns: 30 degrees
_SHIFT_COUNT = 2 * MAX_SHIFT + 1

# A discrete Fourier transform with enough zero padding that no shift wraps around.
_PERIOD = SIDE_WIDTH + MAX_SHIFT + 1  # odd, so that every frequency but 0 has a conjugate
_FREQUENCIES = 2 * np.pi * np.arange(_PERIOD // 2 + 1) / _PERIOD


def _create_fourier_basis(positions: FloatArray) -> FloatArray:
    """Return the cosine and the sine of each frequency at `positions`, with shape (frequencies, 2, positions)."""
    phases = np.outer(_FREQUENCIES, positions)
    return np.stack([np.cos(phases), np.sin(phases)], axis=1).astype(np.float32)


_FORWARD_TRANSFORM = _create_fourier_basis(np.arange(SIDE_WIDTH)).reshape(-1, SIDE_WIDTH)
_INVERSE_TRANSFORM = _create_fourier_basis(np.arange(-MAX_SHIFT, MAX_SHIFT + 1)).reshape(-1, _SHIFT_COUNT).T
_INVERSE_TRANSFORM *= 2 / _PERIOD
_INVERSE_TRANSFORM[:, 0] /= 2


class PairCorrelator:
    """Multiplies every column of one probe by every column of one template. It has the least overhead."""

    def __init__(self, probe_codes: FloatArray) -> None:
        [self._padded_probe] = _pad_columns(probe_codes)

    def correlate(self, gallery_codes: FloatArray) -> FloatArray:
        [template] = gallery_codes
        products = template.swapaxes(1, 2) @ self._padded_probe
        # Each shift is the sum of one diagonal.
        side_stride, row_stride, column_stride = products.strides
        strides = (side_stride, row_stride + column_stride, column_stride)
        diagonals: FloatArray = np.ndarray((2, SIDE_WIDTH, _SHIFT_COUNT), products.dtype, products, strides=strides)
        correlations: FloatArray = diagonals.sum(axis=1)[..., None, None]
        return correlations


class DirectCorrelator:
    """Multiplies the gallery by every shifted copy of the probes. It is the faster one for few probes in a search."""

    def __init__(self, probe_codes: FloatArray) -> None:
        self._probe_count = len(probe_codes)
        shifted = sliding_window_view(_pad_columns(probe_codes), SIDE_WIDTH, axis=3).transpose(1, 3, 0, 2, 4)
        self._shifted_probes = shifted.reshape(2, -1, ROW_COUNT * SIDE_WIDTH)

    def correlate(self, gallery_codes: FloatArray) -> FloatArray:
        gallery = gallery_codes.reshape(-1, 2, ROW_COUNT * SIDE_WIDTH)
        correlations: FloatArray = self._shifted_probes @ gallery.transpose(1, 2, 0)
        return correlations.reshape(2, _SHIFT_COUNT, self._probe_count, -1)


class SpectralCorrelator:
    """Multiplies spectra: a tenth of the arithmetic for each pair, after one transform of each template."""

    def __init__(self, probe_codes: FloatArray) -> None:
        self._probe_count = len(probe_codes)
        spectra = _compute_spectra(probe_codes)
        cosines = spectra[..., :ROW_COUNT]
        sines = spectra[..., ROW_COUNT:]
        # One real matrix product then gives both parts of the complex product.
        self._probe_spectra = np.concatenate([spectra, np.concatenate([sines, -cosines], axis=3)], axis=2)

    def correlate(self, gallery_codes: FloatArray) -> FloatArray:
        cross_spectra = self._probe_spectra @ _compute_spectra(gallery_codes).transpose(0, 1, 3, 2)
        correlations: FloatArray = _INVERSE_TRANSFORM @ cross_spectra.reshape(2, 2 * len(_FREQUENCIES), -1)
        return correlations.reshape(2, _SHIFT_COUNT, self._probe_count, -1)


def _pad_columns(codes: FloatArray) -> FloatArray:
    """Return `codes` with MAX_SHIFT masked columns on either side."""
    padded = np.zeros((len(codes), 2, ROW_COUNT, SIDE_WIDTH + 2 * MAX_SHIFT), np.float32)
    padded[..., MAX_SHIFT:-MAX_SHIFT] = codes
    return padded


def _compute_spectra(codes: FloatArray) -> FloatArray:
    """Return an array of shape (sides, frequencies, templates, 2 * rows): every row's cosine, then its sine."""
    spectra: FloatArray = _FORWARD_TRANSFORM @ codes.transpose(1, 0, 3, 2)
    return spectra.reshape(2, len(codes), len(_FREQUENCIES), 2 * ROW_COUNT).transpose(0, 2, 1, 3)
