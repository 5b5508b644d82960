"""Capture from the device's camera, and find the subject in a small store: python identify.py STORE [IDENTITY]"""

import sys

import irisedge

store = irisedge.Store(sys.argv[1], identity=sys.argv[2] if len(sys.argv) > 2 else None)
references = []
gallery = []
for name in store.list_records():
    record = store.load(name)
    for sample in record.samples:
        references.append(record.metadata.reference)
        gallery.append(irisedge.create_template(sample.gray, sample.eye))
if not gallery:
    sys.exit("nobody is enrolled")

capture = irisedge.capture_from_camera(irisedge.load_config(), irisedge.Pipeline())
if capture.outcome not in ("captured", "partial"):
    sys.exit(f"no acceptable eye: {capture.fault or capture.outcome}")
probes = [irisedge.create_template(sample.gray, sample.eye) for sample in capture.samples]
distances = irisedge.compute_distances(probes, gallery).min(axis=0)
if distances.min() >= irisedge.MATCH_THRESHOLD:
    sys.exit("not enrolled")
print(references[distances.argmin()])
