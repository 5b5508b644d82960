"""Log each process's writes to gpiozero's mock pins in the file PIN_LOG, so that a test can observe them.

If PRESS_ON_SIGUSR1 names a button's pin, SIGUSR1 presses and releases it.
"""

import os
import signal
from pathlib import Path

from gpiozero.pins.mock import MockPin

original_set_state = MockPin._set_state
original_set_function = MockPin._set_function


def set_and_log_state(pin, value):
    with Path(os.environ["PIN_LOG"]).open("a") as log_file:
        print(os.getpid(), pin.info.name, int(value), file=log_file)
    original_set_state(pin, value)
    pin.clear_states()  # the mock's history would look like a memory leak


def press_button(pin):
    pin.drive_low()
    pin.drive_high()
    pin.clear_states()


def set_function_and_install_handler(pin, value):
    original_set_function(pin, value)
    if value == "input" and pin.info.name == os.environ.get("PRESS_ON_SIGUSR1"):
        del os.environ["PRESS_ON_SIGUSR1"]
        signal.signal(signal.SIGUSR1, lambda *_: press_button(pin))


MockPin._set_state = set_and_log_state
MockPin._set_function = set_function_and_install_handler
