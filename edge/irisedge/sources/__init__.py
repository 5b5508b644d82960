"""Frame sources other than cameras: image files, video files and the demo."""

import os
from pathlib import Path

from irisedge.config.loader import Config
from irisedge.core.frame import Source
from irisedge.errors import SourceError
from irisedge.sources.files import describe_os_error, list_media_files, read_files


def open_source(name: str | os.PathLike[str], config: Config | None = None) -> Source:
    """Return the frames of a source, with an `Unreadable` for each file that cannot be read completely.

    Args:
        name: "demo", or the path of an image, a video, an ISO/IEC 19794-6 record, or a directory of them.
        config: Supplies the orientation of files (`[files]`) and the demo's view.

    Raises:
        SourceError: The path does not exist.
    """
    config = config or Config()
    if name == "demo":
        from irisedge.sources.demo import generate_demo_frames  # the renderer would slow every other start

        return generate_demo_frames(config.capture.view)
    path = Path(name)
    try:
        path.stat()
    except OSError as error:
        raise SourceError(f"{name}: {describe_os_error(error)}") from None
    return read_files(list_media_files(path), config.files)
