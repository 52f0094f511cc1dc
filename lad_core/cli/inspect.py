"""`lad inspect`: how a file is read."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click


@click.command()
@click.argument("files", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@click.option("--separator", help="The character between values, or 'tab'.")
@click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark.")
@click.option("--header-row", type=int, help="The row with the column names, from 1; 0 for none.")
@click.option("--sheet", help="The sheet of a workbook.")
@click.option("--encoding", help="A text encoding other than Unicode or Windows-1252.")
@click.option("--day-first/--month-first", default=None, help="How to read 01/02/2024.")
def inspect(files: tuple[Path, ...], as_json: bool, **options: Any) -> None:
    """Show how FILES are read: rows, and each column's kind, missing values and mean."""
    from lad_core.reading.options import ReadOptions
    from lad_core.reading.table import read_table

    table = read_table(files, ReadOptions.parse(options))
    if as_json:
        click.echo(
            json.dumps({"rows": len(table.frame), "columns": [asdict(c) for c in table.columns]}, indent=1)
        )
    else:
        for source in table.sources:
            click.echo(f"{source.name}: {source.rows:,} rows ({source.reading.describe()})")
        width = max(len("column"), *(len(column.name) for column in table.columns))
        click.echo(f"\n      {'column':<{width}}  kind       missing  mean")
        for place, column in enumerate(table.columns):
            mean = "" if column.mean is None else f"{column.mean:.6g}"
            click.echo(
                f"{place:>4}  {column.name:<{width}}  {column.kind:<8}  {column.missing:>8,}  {mean}".rstrip()
            )
    for note in table.notes:
        click.echo(note, err=True)


READING_OPTIONS = [option for option in inspect.params if option.name not in ("files", "as_json")]
