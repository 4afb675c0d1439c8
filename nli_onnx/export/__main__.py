"""The export process that `nli_onnx.models` starts: the arguments of `build` in, JSON lines out."""

import json
import os
import sys
import threading
from collections.abc import Callable
from pathlib import Path

from nli_onnx.errors import NliError, first_line


def main() -> int:
    task, source, folder, precision, options = json.loads(sys.argv[1])
    # Whatever libraries print goes to stderr, which the parent keeps to itself.
    messages = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    threading.Thread(target=_exit_with_parent, daemon=True).start()

    def send(**message: str) -> None:
        print(json.dumps(message), file=messages, flush=True)

    try:
        from nli_onnx.export import checker, pipeline

        build: Callable[..., None] = checker.build if task == "checker" else pipeline.build
        build(source, Path(folder), precision, lambda step: send(progress=step), **options)
    except NliError as error:
        send(error=str(error))
        return 1
    except ImportError as error:
        send(error=f"Exporting needs other packages ({first_line(error)}): pip install '.[export]'.")
        return 1
    except Exception as error:
        send(error=f"Exporting {source} failed: {first_line(error)}.")
        return 1
    return 0


def _exit_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


if __name__ == "__main__":
    sys.exit(main())
