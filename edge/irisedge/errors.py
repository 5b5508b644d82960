"""The package's exceptions, each with the exit status that the commands return for it."""


class IrisEdgeError(Exception):
    """The base class of all irisedge errors. Its message is one line, written for the user."""

    exit_status = 2


class FrameError(IrisEdgeError):
    """An array has a type or shape that the pipeline does not accept."""


class SourceError(IrisEdgeError):
    """A path is missing, or a file cannot be read completely."""


class ModelError(IrisEdgeError):
    """A model is missing, damaged, or incompatible with this version."""


class ConfigError(IrisEdgeError):
    """A setting is unknown or invalid."""


class StorageError(IrisEdgeError):
    """A record or an image cannot be saved."""

    exit_status = 1


class RecordError(IrisEdgeError):
    """A stored record is damaged, or cannot be opened."""

    exit_status = 1


class BenchmarkError(IrisEdgeError):
    """An operation that the benchmark times has failed."""

    exit_status = 1


class HardwareError(IrisEdgeError):
    """The camera or a GPIO pin is missing, busy or has stopped working."""

    exit_status = 3


class DutyCycleExceededError(IrisEdgeError):
    """The illuminator has used its duty-cycle budget; it is available again after `wait_seconds`."""

    exit_status = 1

    def __init__(self, wait_seconds: int) -> None:
        super().__init__(f"the illuminator's duty cycle is exceeded: try again in {wait_seconds} s")
        self.wait_seconds = wait_seconds
