"""The lines of JSON that the host prints, and the diagnostics in them."""

import json
import re
from typing import Any, TextIO

from deltaview.errors import GraphError, LimitError, ShaderError
from deltaview.tools.host.documents import ProtocolError
from deltaview.tools.host.graphfile import NodeRecord
from deltaview.tools.host.metadata import MaterialRecord

Value = dict[str, Any]

_ACTIONS = {
    "HOST_OUT_OF_MEMORY": "Lower the resolution or the sample count, or simplify the scene.",
    "RESOURCE_BINDING_ERROR": "Check that every file and resource that the request names exists.",
    "SHADER_COMPILE_ERROR": "Fix the shader, then export the project again.",
    "HOST_PROTOCOL_ERROR": "Fix the file that the message names, then write the request again.",
    "SHADER_RUNTIME_ERROR": "Check the camera and the passes, then export the project again.",
}


def emit(stream: TextIO, event: str, value: Value) -> None:
    stream.write(json.dumps({"event": event, "value": value}, separators=(",", ":")) + "\n")
    stream.flush()


def is_validation(error: Exception) -> bool:
    return isinstance(error, ProtocolError | GraphError)


def failure(error: Exception, suspect: NodeRecord | None) -> Value:
    """Describe a failed render. Clients expect the names of .NET's exceptions."""
    message = str(error) or type(error).__name__
    exception = "InvalidDataException" if is_validation(error) else "InvalidOperationException"
    if isinstance(error, MemoryError | LimitError):
        code, exception = "HOST_OUT_OF_MEMORY", "OutOfMemoryException"
    elif isinstance(error, FileNotFoundError):
        code, exception = "RESOURCE_BINDING_ERROR", "FileNotFoundException"
        message = f"{error.filename} does not exist" if error.filename else message
    elif isinstance(error, ShaderError):
        code = "SHADER_COMPILE_ERROR"
    elif is_validation(error):
        code = "HOST_PROTOCOL_ERROR"
    else:
        code = "SHADER_RUNTIME_ERROR"
    guid, node = (suspect.pass_guid or "", suspect.node_id) if suspect else ("", "")
    return _diagnostic(code, message, guid, node, _ACTIONS[code], stage="host", exceptionType=exception)


def fallback(material: MaterialRecord, message: str) -> Value:
    """Describe a material that is drawn in magenta."""
    prefix = re.match(r"([A-Z][A-Z0-9_]+)(\s*:|\s+at\b)", message)
    return _diagnostic(
        prefix[1] if prefix else "UNSUPPORTED_MATERIAL",
        message,
        "",
        material.diagnostic_node_guid or "",
        "Use a Principled BSDF with constant inputs and at most a base-colour image.",
        stage="material",
        materialId=material.material_id,
        materialName=material.name or "",
        nodeTree=material.node_tree or "",
    )


def _diagnostic(code: str, message: str, pass_guid: str, node: str, action: str, **context: str) -> Value:
    return {
        "errorCode": code,
        "severity": "ERROR",
        "message": message,
        "passGuid": pass_guid,
        "nodeGuid": node,
        "sourcePath": "",
        "action": action,
        "context": context,
    }
