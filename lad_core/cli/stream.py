"""`lad stream`: judge rows one at a time, from files or from standard input."""

import csv
from pathlib import Path
from typing import Any

import click

from lad_core.cli.inspect import inspect
from lad_core.errors import LadError

STANDARD = Path("-")


@click.command()
@click.argument("files", nargs=-1, type=click.Path(path_type=Path, allow_dash=True))
@click.option("--detector", required=True, help="scan (for events), ilof, kead or ospca.")
@click.option("--set", "pairs", multiple=True, metavar="KEY=VALUE", help="A setting of the detector.")
@click.option("--ignore", multiple=True, metavar="COL", help="A column that is not a feature.")
@click.option("--keep", multiple=True, metavar="COL", help="A feature, although it looks like none.")
@click.option("--label", metavar="COL", help="The column that marks true anomalies; no detector sees it.")
@click.option("--normal", multiple=True, metavar="CLASS", help="A class of the label that is normal.")
@click.option("--time", metavar="COL", help="The time column; a file is judged in its order.")
@click.option("--count", metavar="COL", help="For scan: the column with each bin's number of events.")
@click.option("--rolling", default=0, metavar="ROWS", help="Add features that look back this many rows.")
@click.option("--bursts", default=0, metavar="ROWS", help="Mark bursts of alarms within this many rows.")
@click.option(
    "--out",
    default="-",
    type=click.Path(path_type=Path, dir_okay=False, allow_dash=True),
    help="The CSV file to write; standard output if left out.",
)
def stream(files: tuple[Path, ...], detector: str, pairs: tuple[str, ...], out: Path, **given: Any) -> None:
    """Judge each row of FILES, then learn it. With - or no file, answer standard input row by row."""
    from lad_core.data.spec import DataSpec
    from lad_core.online.monitor import StreamSettings

    if bad := [pair for pair in pairs if "=" not in pair]:
        raise LadError(f"--set {bad[0]} has no value; write it as KEY=VALUE, such as --set alpha=0.01.")
    given["normal"] = given["normal"] or None
    given["detector"] = detector
    given["params"] = {key.strip(): value.strip() for key, value in (pair.split("=", 1) for pair in pairs)}
    settings, data = (
        model.parse({key: value for key, value in given.items() if key in model.model_fields})
        for model in (StreamSettings, DataSpec)
    )
    if out.exists() and any(file.exists() and out.samefile(file) for file in files):
        raise LadError(f"--out would overwrite the input {out}; choose another name.")
    if files in ((), (STANDARD,)):
        _answer_standard_input(settings, data, out)
    else:
        _answer_files(files, settings, data, out)


stream.params += [option for option in inspect.params if option.name not in ("files", "as_json")]


def _answer_files(files: tuple[Path, ...], settings: Any, data: Any, out: Path) -> None:
    from lad_core.export import csv_bytes
    from lad_core.files import write_bytes
    from lad_core.online.results import run_stream
    from lad_core.online.sources import stream_from_table
    from lad_core.reading.table import read_table

    source = stream_from_table(read_table(files, data), data, settings.on_events)
    for note in source.notes:
        _tell(note)
    run = run_stream(source, settings)
    if out == STANDARD:
        click.echo(csv_bytes(run.in_source_order()), nl=False)
    else:
        write_bytes(out, csv_bytes(run.in_source_order()))
    for line in (*run.notes, *run.summary()):
        _tell(line)


def _answer_standard_input(settings: Any, data: Any, out: Path) -> None:
    from lad_core.online.live import answer_lines

    try:
        lines = click.open_file("-", encoding=data.encoding or "utf-8-sig", errors="replace")
    except LookupError:
        raise LadError(f"There is no encoding '{data.encoding}'; use one such as utf-8.") from None
    if lines.isatty():
        _tell("Reading rows from standard input; end with Ctrl-D, or name a file instead.")
    with click.open_file(out, "w", encoding="utf-8") as target:
        writer = csv.writer(target, lineterminator="\n")
        for cells in answer_lines(lines, settings, data, _tell):
            writer.writerow(cells)
            target.flush()


def _tell(note: str) -> None:
    click.echo(note, err=True)
