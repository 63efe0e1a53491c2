"""The process that runs the Slang compiler, which some invalid shaders crash.

It is run as a script, and imports only the standard library so that it starts quickly. It reads marshalled
lists of command-line arguments, and answers each with one marshalled dictionary.
"""

import marshal
import sys
from contextlib import suppress
from ctypes import CDLL, CFUNCTYPE, POINTER, byref, c_char_p, c_int, c_size_t, c_void_p, cast, string_at
from typing import Any

_API: dict[str, tuple[Any, ...]] = {  # the result's type, then the arguments'
    "spCreateSession": (c_void_p, c_char_p),
    "spCreateCompileRequest": (c_void_p, c_void_p),
    "spDestroyCompileRequest": (None, c_void_p),
    "spProcessCommandLineArguments": (c_int, c_void_p, POINTER(c_char_p), c_int),
    "spCompile": (c_int, c_void_p),
    "spGetContainerCode": (c_int, c_void_p, POINTER(c_void_p)),
    "spGetDiagnosticOutput": (c_char_p, c_void_p),
    "spGetCompileRequestCode": (c_void_p, c_void_p, POINTER(c_size_t)),
    "spGetDependencyFileCount": (c_int, c_void_p),
    "spGetDependencyFilePath": (c_char_p, c_void_p, c_int),
    "spGetReflection": (c_void_p, c_void_p),
    "spReflection_ToJson": (c_int, c_void_p, c_void_p, POINTER(c_void_p)),
}
_RELEASE, _GET_POINTER, _GET_SIZE = 2, 3, 4  # slots in the virtual table of an ISlangBlob


def _take(blob: c_void_p) -> bytes:
    """Copy a blob's content, and release it."""
    methods = cast(blob, POINTER(POINTER(c_void_p)))[0]
    pointer = CFUNCTYPE(c_void_p, c_void_p)(methods[_GET_POINTER])(blob)
    content = string_at(pointer, CFUNCTYPE(c_size_t, c_void_p)(methods[_GET_SIZE])(blob))
    CFUNCTYPE(c_int, c_void_p)(methods[_RELEASE])(blob)
    return content


def _compile(slang: CDLL, request: int, arguments: list[str]) -> dict[str, Any]:
    strings = (c_char_p * len(arguments))(*(argument.encode() for argument in arguments))
    if slang.spProcessCommandLineArguments(request, strings, len(strings)) or slang.spCompile(request):
        return {"error": slang.spGetDiagnosticOutput(request).decode(errors="replace")}
    size, blob = c_size_t(), c_void_p()
    if "-o" in arguments:  # a module, which the library leaves to its caller to write
        slang.spGetContainerCode(request, byref(blob))
        return {"module": _take(blob)}
    code = None if "-no-codegen" in arguments else slang.spGetCompileRequestCode(request, byref(size))
    slang.spReflection_ToJson(slang.spGetReflection(request), request, byref(blob))
    files = range(slang.spGetDependencyFileCount(request))
    return {
        "code": string_at(code, size.value) if code else b"",
        "reflection": _take(blob).rstrip(b"\0").decode(),
        "files": [slang.spGetDependencyFilePath(request, i).decode() for i in files],
    }


def serve(compiler: str, *plugins: str) -> None:
    """Slang loads its plug-ins by their bare names, which on Windows finds only those already loaded."""
    slang, *_ = map(CDLL, (compiler, *plugins))
    for name, (result, *parameters) in _API.items():
        function = getattr(slang, name)
        function.restype, function.argtypes = result, parameters
    session = slang.spCreateSession(None)
    with suppress(EOFError, BrokenPipeError):  # the program has ended
        while True:
            arguments = marshal.load(sys.stdin.buffer)
            request = slang.spCreateCompileRequest(session)
            marshal.dump(_compile(slang, request, arguments), sys.stdout.buffer)
            sys.stdout.flush()
            slang.spDestroyCompileRequest(request)


if __name__ == "__main__":
    serve(*sys.argv[1:])
