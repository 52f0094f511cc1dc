"""The `lad` command. Each command imports what it needs when it runs, so that the others start fast."""

from typing import Any

import click

from lad_core.cli.app import app
from lad_core.cli.experiments import report, run, scenario, score
from lad_core.cli.inspect import inspect
from lad_core.cli.stream import stream
from lad_core.errors import LadError


class _Lad(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except LadError as error:
            raise click.ClickException(str(error)) from None
        except BrokenPipeError:
            raise  # click ends quietly on it
        except OSError as error:
            where = f"{error.filename}: " if error.filename else ""
            raise click.ClickException(f"{where}{error.strerror or error}") from None


@click.group(cls=_Lad, commands=[app, inspect, scenario, run, report, score, stream])
@click.version_option(package_name="lad-lab")
def main() -> None:
    """LAD Lab: lifelong anomaly detection."""
