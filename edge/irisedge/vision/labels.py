"""Short descriptions of results, for tables and overlays."""

from irisedge.core.results import Quality, Result


def describe_quality(quality: Quality) -> str:
    """Return "acceptable", "upside down", "too far", or the failed metrics of `quality`."""
    if "rotation" in quality.failed:
        return "upside down (check the `rotation` setting)"
    if "iris_radius" in quality.failed:
        return "too far"
    return "acceptable" if quality.acceptable else f"fails {', '.join(quality.failed)}"


def describe_result(result: Result) -> str:
    """Return the quality of each eye in `result`, or the reason why it has none."""
    if result.reason:
        return result.reason.replace("_", " ")
    return "; ".join(f"{eye.side}: {describe_quality(eye.quality)}".removeprefix("unknown: ") for eye in result.eyes)
