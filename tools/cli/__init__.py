"""The `deltaview` command. Each subcommand is the `command` of the module with its name."""

import sys
import warnings
from collections.abc import Callable
from importlib import import_module
from io import TextIOWrapper
from pkgutil import iter_modules

import typer

from deltaview.errors import Error


def main() -> None:
    run(_application(sys.argv[1:2]))


def run(program: Callable[[], object]) -> None:
    """Run a command-line program; a failure is one message on stderr and exit status 1."""
    warnings.showwarning = lambda message, *_, **__: print(f"deltaview: warning: {message}", file=sys.stderr)
    if isinstance(sys.stdout, TextIOWrapper):  # a pipe on Windows has a code page that lacks most characters
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        program()
    except Error as error:
        sys.exit(f"deltaview: {error}")


def _application(chosen: list[str]) -> typer.Typer:
    """Imports only the chosen subcommand, so that each starts as fast as it can."""
    application = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    application.callback(help="A Vulkan viewport in which a frame costs only what changed.")(lambda: None)
    names = [module.name for module in iter_modules(__path__) if not module.name.startswith("_")]
    for name in [name for name in names if name in chosen] or names:
        command = import_module(f"{__name__}.{name}").command
        if isinstance(command, typer.Typer):
            application.add_typer(command, name=name)
        else:
            application.command(name)(command)
    return application
