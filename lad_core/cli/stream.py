"""`lad stream`: judge rows one at a time, from files or from standard input."""

import csv
from pathlib import Path
from typing import Any

import click

from lad_core.cli.common import STANDARD, standard_input
from lad_core.cli.inspect import READING_OPTIONS
from lad_core.errors import LadError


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
    from lad_core.spec import Spec
    from lad_core.strategies.online import stream_experiment

    if bad := [pair for pair in pairs if "=" not in pair]:
        raise LadError(f"--set {bad[0]} has no value; write it as KEY=VALUE, such as --set alpha=0.01.")
    given["normal"] = given["normal"] or None
    settings = {key.strip(): value.strip() for key, value in (pair.split("=", 1) for pair in pairs)}
    around = {key: given.pop(key) for key in ("rolling", "bursts")}
    data = DataSpec.parse({key: value for key, value in given.items() if key in DataSpec.model_fields})
    experiment = Spec.from_dict({"experiment": stream_experiment(detector, settings, around)}).experiment
    if out.exists() and any(file.exists() and out.samefile(file) for file in files):
        raise LadError(f"--out would overwrite the input {out}; choose another name.")
    if files in ((), (STANDARD,)):
        _answer_standard_input(experiment, data, out)
    else:
        _answer_files(files, experiment, data, out)


stream.params += READING_OPTIONS


def _answer_files(files: tuple[Path, ...], experiment: Any, data: Any, out: Path) -> None:
    from lad_core.data.stream import make_stream
    from lad_core.export import csv_bytes
    from lad_core.files import write_bytes
    from lad_core.reading.table import read_table
    from lad_core.reporting.stream_tables import stream_rows, stream_summary
    from lad_core.runs.streaming import backtest_stream

    table = read_table(files, data)
    series = make_stream(table, data, experiment.use)
    for note in series.notes:
        _tell(note)
    outcome = backtest_stream(series, experiment)
    content = csv_bytes(stream_rows(series, outcome.timeline, table).sort_values("row"))
    if out == STANDARD:
        click.echo(content, nl=False)
    else:
        write_bytes(out, content)
    for line in (*outcome.notes, *stream_summary(outcome, len(table.frame))):
        _tell(line)


def _answer_standard_input(experiment: Any, data: Any, out: Path) -> None:
    from lad_core.cli.stream_lines import answer_lines

    lines = standard_input(data.encoding)
    with click.open_file(out, "w", encoding="utf-8") as target:
        writer = csv.writer(target, lineterminator="\n")
        for cells in answer_lines(lines, experiment, data, _tell):
            writer.writerow(cells)
            target.flush()


def _tell(note: str) -> None:
    click.echo(note, err=True)
