"""The `lad` command."""

import atexit
import gc
import io
import sys
from pkgutil import resolve_name
from typing import Any

import click

from lad_core.errors import OUT_OF_MEMORY, LadError

# Each command's module, which is loaded only for that command so that the others start fast.
COMMANDS = {"app": "app", "inspect": "inspect", "stream": "stream", "report": "report", "score": "score"}
COMMANDS |= dict.fromkeys(("scenario", "run", "export", "timeline"), "experiments")


class _Lad(click.Group):
    def main(self, *args: Any, **options: Any) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper):  # its encoding may lack a letter, as Windows' lacks Δ
            sys.stdout.reconfigure(errors="backslashreplace")
        return super().main(*args, **options)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(COMMANDS)

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        if COMMANDS.get(name) == "experiments":
            # Collecting garbage while the libraries load, and again at the end, would cost half a second.
            gc.set_threshold(100_000)
            atexit.register(gc.freeze)
        return resolve_name(f"lad_core.cli.{COMMANDS[name]}:{name}") if name in COMMANDS else None

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except LadError as error:
            raise click.ClickException(str(error)) from None
        except MemoryError:
            raise click.ClickException(OUT_OF_MEMORY) from None
        except BrokenPipeError:
            raise  # click ends quietly on it
        except OSError as error:
            where = f"{error.filename}: " if error.filename else ""
            raise click.ClickException(f"{where}{error.strerror or error}") from None


@click.group(cls=_Lad)
@click.version_option(package_name="lad-lab")
def main() -> None:
    """LAD Lab: lifelong anomaly detection."""
