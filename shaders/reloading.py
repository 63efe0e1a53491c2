"""Following a shader's file. Polling costs one `stat` for each file."""

import warnings
from pathlib import Path
from weakref import WeakSet, WeakValueDictionary

from deltaview.errors import ContentWarning, FileError, ShaderError
from deltaview.files import stamp_of
from deltaview.shaders.compiler import SlangSource
from deltaview.shaders.parameter_row import ParameterRow
from deltaview.shaders.program import Program


class ShaderFile:
    """The last version of a file that compiled, and the error in the present one, if it has one."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.shaders: WeakSet[ParameterRow] = WeakSet()
        self.error: str | None = None
        stamp = stamp_of(path)
        self.program = Program(SlangSource.of(path))
        self._stamps = {name: stamp_of(name) for name in self.program.files} | {path: stamp}

    @staticmethod
    def of(path: Path) -> "ShaderFile":
        """The file as it is now. Raises `ShaderError` if that does not compile."""
        file = _open.get(path)
        if file is None:
            file = _open[path] = ShaderFile(path)
        file._reload()
        if file.error:
            raise ShaderError(file.error)
        return file

    def poll(self) -> bool:
        """Recompile if the file changed, and say whether it did. An error is a warning, given once."""
        changed = self._reload()
        if changed and self.error:
            warnings.warn(f"{self.error}\nThe last good version is drawn.", ContentWarning, stacklevel=2)
        return changed

    def _reload(self) -> bool:
        stamps = {name: stamp_of(name) for name in self._stamps}
        if stamps == self._stamps:
            return False
        self._stamps = stamps
        try:
            program = Program(SlangSource.of(self.path))
            if program.displaces:  # the only user code that the probe does not reach
                program.stage("draw", "vertexMain").wait()
        except (ShaderError, FileError) as error:
            self.error = str(error)
            return True
        self.program, self.error = program, None
        self._stamps = {name: stamps.get(name) or stamp_of(name) for name in program.files}
        for shader in self.shaders:
            shader._reload(program)
        return True


_open: WeakValueDictionary[Path, ShaderFile] = WeakValueDictionary()
