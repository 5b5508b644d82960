"""The infrared illuminator. Its light triggers no blink reflex, so it is on only within a reservation."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from time import monotonic

from irisedge.config.hardware import IlluminatorConfig
from irisedge.errors import DutyCycleExceededError, HardwareError, StorageError
from irisedge.hardware.duty_cycle import DutyCycleLimiter, IlluminatorBudget
from irisedge.hardware.failsafe_client import FailsafeClient

_PAST_DEADLINE = 0.0


class Reservation:
    """Permission to turn the illuminator on for `on_time_s` in total, within the next `duration_s`.

    Without `failsafe`, no illuminator is switched, and the reservation only keeps time.
    """

    def __init__(self, failsafe: FailsafeClient | None, duration_s: float, on_time_s: float) -> None:
        self.on_since: float | None = None  # when the pin was known to be high; None while it is low
        self.used_s = 0.0  # excludes the current pulse
        self._failsafe = failsafe
        self._on_time_s = on_time_s
        self._end_time = monotonic() + duration_s
        self._pulse_start = 0.0
        self._pulse_deadline: float | None = None

    @property
    def is_expired(self) -> bool:
        return monotonic() >= (self._pulse_deadline or self._end_time)

    def turn_on(self) -> None:
        """Turn the illuminator on until `turn_off`, or until the reservation expires."""
        self._pulse_start = monotonic()
        self._pulse_deadline = min(self._pulse_start + self._on_time_s - self.used_s, self._end_time)
        if self._failsafe:
            self._failsafe.set_deadline(self._pulse_deadline)
        self.on_since = monotonic()

    def turn_off(self) -> None:
        """Turn the illuminator off, if it is on."""
        if self._pulse_deadline is None:
            return
        if self._failsafe:
            self._failsafe.set_deadline(_PAST_DEADLINE)
        self.used_s += max(min(monotonic(), self._pulse_deadline) - self._pulse_start, 0)
        self._pulse_deadline = None
        self.on_since = None

    def check_failsafe(self) -> None:
        """Raise HardwareError if the fail-safe process has been killed, and the illuminator is therefore off."""
        if self._failsafe:
            self._failsafe.check_running()


class Illuminator:
    """The illuminator of `config`, if it has a pin. From `open` to `close`, a fail-safe process holds that pin."""

    def __init__(self, config: IlluminatorConfig) -> None:
        self._config = config
        self._limiter = DutyCycleLimiter(Path(config.ledger).expanduser(), config.duty_cycle)
        self._failsafe: FailsafeClient | None = None

    @property
    def is_switched(self) -> bool:
        return self._config.pin is not None

    def open(self) -> None:
        """Start the fail-safe process in the background, unless it is running."""
        if self._config.pin is not None and self._failsafe is None:
            self._failsafe = FailsafeClient(self._config.pin)

    def close(self) -> None:
        """Release the pin."""
        failsafe = self._failsafe
        self._failsafe = None
        if failsafe:
            failsafe.close()

    def check_ready(self) -> None:
        """Open the illuminator. Raises HardwareError if its pin is unavailable; the next call then starts afresh."""
        self.open()
        if self._failsafe is None:
            return
        try:
            self._failsafe.check_running()
        except HardwareError:
            self.close()
            raise

    def check_ledger(self) -> None:
        """Raise HardwareError if a reservation could not be recorded."""
        if self.is_switched:
            self._limiter.check_writable()

    def get_budget(self, on_time_s: float) -> IlluminatorBudget | None:
        """Return the budget, with the time to wait until `on_time_s` fits; None if no illuminator is switched."""
        if not self.is_switched:
            return None
        return self._limiter.get_budget(min(on_time_s, self._config.max_on_seconds))

    def check_budget(self, on_time_s: float) -> None:
        """Raise DutyCycleExceededError unless `on_time_s` fits in the budget now."""
        budget = self.get_budget(on_time_s)
        if budget and budget.wait_seconds:
            raise DutyCycleExceededError(budget.wait_seconds)

    @contextmanager
    def reserve_time(self, duration_s: float, min_on_time_s: float) -> Iterator[Reservation]:
        """Yield a reservation of `duration_s`, limited to `max_on_seconds`. The illuminator is off after the block.

        Raises:
            DutyCycleExceededError: The budget does not cover `min_on_time_s`.
            HardwareError: The pin is unavailable.
            StorageError: The ledger cannot be written.
        """
        if not self.is_switched:
            yield Reservation(None, duration_s, duration_s)
            return
        self.check_ready()
        duration_s = min(duration_s, self._config.max_on_seconds)
        on_time_s = self._limiter.reserve_time(duration_s, min(min_on_time_s, duration_s))
        reservation = Reservation(self._failsafe, duration_s, on_time_s)
        try:
            yield reservation
        finally:
            # After either error the full reservation remains in the ledger, and the capture is not lost.
            with suppress(HardwareError, StorageError):
                reservation.turn_off()
                self._limiter.release_unused_time(reservation.used_s)
