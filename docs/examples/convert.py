"""Write an overlay, a mask, an unwrapped iris and an ISO record for each eye: python convert.py SOURCE OUTPUT"""

import os
import sys
from pathlib import Path

import irisedge

os.umask(0o077)  # the files show irises
output_directory = Path(sys.argv[2])
output_directory.mkdir()
pipeline = irisedge.Pipeline()

for frame_index, frame in enumerate(irisedge.open_source(sys.argv[1])):
    if isinstance(frame, irisedge.Unreadable):
        print(f"{frame.source}: {frame.error}", file=sys.stderr)
        continue
    result = irisedge.judge(pipeline, frame.gray)
    files = {"overlay.png": irisedge.encode_png(irisedge.draw_result(frame.gray, result))}
    for eye_index, eye in enumerate(result.eyes):
        files[f"{eye_index}-mask.png"] = irisedge.encode_png(irisedge.render_mask(frame.gray, eye))
        files[f"{eye_index}-unwrapped.png"] = irisedge.encode_png(irisedge.unwrap_iris(frame.gray, eye))
        files[f"{eye_index}.iso"] = irisedge.encode_iso_record(frame.gray, eye)
    for suffix, content in files.items():
        (output_directory / f"{frame_index}-{suffix}").write_bytes(content)
