"""Calls the function in the file argv[1] with the context on stdin, and writes its results to descriptor argv[2]."""

import importlib
import json
import os
import sys
import types
from pathlib import Path
from typing import Any


def call_function(context: dict[str, str]) -> Any:
    return importlib.import_module("function").handler(context)


def call_handler(directory: Path, context: dict[str, str]) -> Any:
    """Calls a function that expects an HTTP request, and imports its siblings relatively."""
    package = sys.modules["operation"] = types.ModuleType("operation")
    package.__path__ = [str(directory)]
    event = types.SimpleNamespace(body=json.dumps(context).encode(), headers={}, method="POST", query={}, path="/")
    response = importlib.import_module("operation.handler").handle(event, types.SimpleNamespace(hostname=context["node"]))
    if not isinstance(response, dict):
        return response
    status, body = response.get("statusCode", 200), response.get("body") or None
    if status != 200:
        sys.exit(f"the function answered with status {status}: {body}")
    return json.loads(body) if isinstance(body, (str, bytes)) else body


def main() -> None:
    entry, descriptor = Path(sys.argv[1]), int(sys.argv[2])
    sys.argv = [str(entry)]
    sys.path.insert(0, str(entry.parent))
    context = json.load(sys.stdin)
    results = call_function(context) if entry.name == "function.py" else call_handler(entry.parent, context)
    if results is None:
        return
    if not isinstance(results, dict):
        sys.exit(f"the function returned a {type(results).__name__}; return a dict of strings, or None")
    for key, value in results.items():
        if not isinstance(key, str) or not isinstance(value, str):
            sys.exit(f"the function returned {key!r}: {value!r}; keys and values must be strings")
    with os.fdopen(descriptor, "w") as stream:
        json.dump(results, stream)


main()
