"""Users' Python files that define passes."""

import runpy
from collections.abc import Iterable
from pathlib import Path

from deltaview.errors import FileError


def define_passes(files: Iterable[Path] | None) -> None:
    """Run Python files, so that graph files can name the passes that they define."""
    for file in files or ():
        try:
            runpy.run_path(str(file))
        except Exception as error:
            raise FileError(f"cannot run {file}: {type(error).__name__}: {error}") from error
