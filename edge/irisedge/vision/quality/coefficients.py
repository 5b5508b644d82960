"""The fitted coefficients of the score and of the print detector; `irisedge_tools.quality.fit` writes the file."""

from pathlib import Path

import msgspec

COEFFICIENTS_PATH = Path(__file__).with_name("coefficients.json")


class LinearModel(msgspec.Struct, frozen=True):
    intercept: float
    weights: dict[str, float]  # by feature name

    def predict(self, features: dict[str, float]) -> float:
        return self.intercept + sum([weight * features[name] for name, weight in self.weights.items()])


class Coefficients(msgspec.Struct, frozen=True):
    log_similarity: LinearModel
    print_log_odds: LinearModel


COEFFICIENTS = msgspec.json.decode(COEFFICIENTS_PATH.read_bytes(), type=Coefficients)
