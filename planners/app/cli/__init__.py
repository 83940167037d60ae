"""The `gridmdp` command. NumPy and all that is built on it load only once a command runs."""

import os
import sys
import warnings
from collections.abc import Sequence
from io import TextIOWrapper

import typer

from planners.app.cli.commands import app
from planners.app.cli.messages import complain, describe

_INTERRUPTED, _PIPE_CLOSED = 130, 141  # what a shell reports for SIGINT and SIGPIPE


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command with `arguments`, by default those of the process, and return its exit status."""
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")  # policies are arrows
    given = list(sys.argv[1:] if arguments is None else arguments)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_: complain(f"warning: {message}")
            status = app(given or ["--help"], prog_name="gridmdp", standalone_mode=False)
        sys.stdout.flush()
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes again on exit
        return _PIPE_CLOSED
    except typer.TyperException as error:
        complain(error.format_message())
        return error.exit_code
    except (ValueError, TypeError, OSError, RuntimeError, MemoryError, OverflowError) as error:
        complain(describe(error))
        return 1
    return int(status or 0)
