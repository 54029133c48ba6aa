"""Installs Operations in the directory argv[1], and runs one. Reads a JSON request, and prints a JSON reply."""

import contextlib
import fcntl
import json
import os
import selectors
import shutil
import signal
import stat
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

LAUNCHER = Path(__file__).absolute().with_name("launcher.py")
GRACE_SECONDS = 2
EXIT_TIMED_OUT, EXIT_CANNOT_START, EXIT_SIGNAL_BASE = 124, 127, 128

# Each Operation is a link into this directory, whose name no Operation can have.
VERSIONS = ".versions"


def mode_of(name: str) -> int:
    return 0o700 if name == "script" else 0o600


def holds(link: Path, files: dict[str, str]) -> bool:
    """Compares the content itself, so that damage by a power cut or an editor is repaired."""
    try:
        return (
            link.is_symlink()
            and stat.S_IMODE(link.stat().st_mode) == 0o700
            and set(os.listdir(link)) == set(files)
            and all(
                (link / name).lstat().st_mode == stat.S_IFREG | mode_of(name)
                and (link / name).read_bytes() == text.encode()
                for name, text in files.items()
            )
        )
    except OSError:
        return False


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def install(link: Path, files: dict[str, str]) -> None:
    """Writes a whole new version, then switches to it by one rename."""
    version = Path(tempfile.mkdtemp(dir=link.parent / VERSIONS))
    for name, text in files.items():
        (version / name).write_bytes(text.encode())
        (version / name).chmod(mode_of(name))
    staged = version.with_suffix(".link")
    staged.symlink_to(Path(VERSIONS, version.name))
    if not link.is_symlink():
        remove(link)
    staged.replace(link)


def sweep(root: Path, names: set[str]) -> None:
    for name in set(os.listdir(root)) - names - {VERSIONS}:
        remove(root / name)
    in_use = {(root / name).readlink().name for name in names}
    for name in set(os.listdir(root / VERSIONS)) - in_use:
        remove(root / VERSIONS / name)


@contextlib.contextmanager
def locked(root: Path) -> Iterator[None]:
    """Keeps out an earlier agent, which lives on when its caller is killed."""
    (root / VERSIONS).mkdir(parents=True, exist_ok=True)
    for directory in root, root / VERSIONS:
        directory.chmod(0o700)
    descriptor = os.open(root, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


class Capture:
    """A pipe of which only the start is kept, so that no output can fill memory or disk."""

    def __init__(self, limit: int) -> None:
        self.reader, self.writer = os.pipe()
        self.limit = limit
        self.kept = b""
        self.cut = False

    def read(self) -> None:
        chunk = os.read(self.reader, 1 << 20)
        room = self.limit - len(self.kept)
        self.kept += chunk[:room]
        self.cut |= len(chunk) > room


def collect(process: subprocess.Popen[bytes], captures: list[Capture], seconds: float) -> bool:
    """Reads until the process ends, whatever its children keep open. False means that it has not."""
    deadline = time.monotonic() + seconds
    with selectors.DefaultSelector() as selector:
        for capture in captures:
            selector.register(capture.reader, selectors.EVENT_READ, capture)
        while time.monotonic() < deadline:
            ended = process.poll() is not None
            for key, _ in selector.select(0 if ended else 0.02):
                key.data.read()
            if ended:
                return True
    return False


def supervise(process: subprocess.Popen[bytes], captures: list[Capture], seconds: float) -> dict[str, Any]:
    if collect(process, captures, seconds):
        code = process.returncode
        return {"exitCode": code if code >= 0 else EXIT_SIGNAL_BASE - code}
    for ending in signal.SIGTERM, signal.SIGKILL:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, ending)
        collect(process, captures, GRACE_SECONDS)
    return {"exitCode": EXIT_TIMED_OUT, "timedOut": True}


def command(entry: Path, call: dict[str, Any], results: Capture) -> list[str]:
    if call["kind"] == "function":
        return [sys.executable, "-IBu", str(LAUNCHER), str(entry), str(results.writer)]
    interpreter = [] if entry.read_bytes().startswith(b"#!") else ["/bin/sh"]
    return [*interpreter, str(entry), *call["args"]]


def run(entry: Path, call: dict[str, Any]) -> dict[str, Any]:
    output, results = Capture(call["maxOutput"]), Capture(call["maxOutput"])
    with tempfile.TemporaryFile() as stdin:
        if call["kind"] == "function":
            stdin.write(json.dumps(call["context"]).encode())
            stdin.seek(0)
        try:
            process = subprocess.Popen(
                command(entry, call, results),
                cwd=tempfile.mkdtemp(dir="."),  # Goes with our own directory.
                stdin=stdin,
                stdout=output.writer,
                stderr=output.writer,
                pass_fds=[results.writer],
                start_new_session=True,
                umask=0o022,
            )
        except OSError as error:
            return {"exitCode": EXIT_CANNOT_START, "output": f"cannot start: {error.strerror}; check the #! line\n"}
        reply = supervise(process, [output, results], call["timeoutSeconds"])
    return reply | {
        "output": output.kept.decode(errors="replace"),
        "outputCut": output.cut,
        "results": results.kept.decode(errors="replace"),
        "resultsCut": results.cut,
    }


def main() -> None:
    request = json.load(sys.stdin.buffer)
    root, operations, call = Path(sys.argv[1]), request["operations"], request.get("call")
    with locked(root):
        for name, files in operations.items():
            if not holds(root / name, files):
                install(root / name, files)
        if not call:
            sweep(root, set(operations))
    json.dump(run(root / call["name"] / call["entry"], call) if call else {}, sys.stdout)


main()
