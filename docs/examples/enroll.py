"""Capture from the device's camera, and save a record: python enroll.py STORE REFERENCE"""

import sys

import irisedge


def show_instruction(frame: irisedge.Frame, result: irisedge.Result, capture: irisedge.Capture) -> None:
    print(f"{capture.instruction or '':20}", end="\r", file=sys.stderr)


store_directory, reference = sys.argv[1:]
config = irisedge.load_config()
store = irisedge.Store.from_config(config, store_directory)  # encrypts if the configuration has recipients
store.check_free_space()

capture = irisedge.capture_from_camera(config, irisedge.Pipeline(), observe=show_instruction)
if capture.outcome != "captured":
    sys.exit(f"not enrolled: {capture.fault or capture.outcome}")
print(store.save(capture, reference)["record"])
