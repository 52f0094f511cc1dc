"""The one description of an experiment: the dashboard's form, the TOML file and the run folder hold it."""

import tomllib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import tomli_w
from pydantic import Field

from lad_core import limits
from lad_core.data import catalogue
from lad_core.data.spec import DataSpec
from lad_core.detectors import DETECTORS
from lad_core.errors import LadError
from lad_core.paper import PAPER_PARAMS, PAPER_SCENARIO
from lad_core.params import Params
from lad_core.registry import Choice
from lad_core.scenarios.spec import ScenarioSpec, parse_scenario
from lad_core.strategies import STRATEGIES, Setting, obstacle

RIVALS = {"detectors": ["lof"], "strategies": ["concept-memory", "replay"]}
RIVAL_SEEDS = 3


class ExperimentSpec(Params):
    detectors: list[Choice] = Field([Choice(name="iforest")], min_length=1, max_length=100)
    strategies: list[Choice] = Field(
        [Choice(name="naive"), Choice(name="mste")], min_length=1, max_length=100
    )
    setting: Setting = "concept-incremental"
    seeds: list[Annotated[int, Field(ge=0, lt=2**32)]] = Field([0], min_length=1, max_length=limits.MAX_SEEDS)
    false_alarm_rate: float = Field(
        0.05,
        gt=0,
        lt=1,
        title="False-alarm rate",
        description="Each model's threshold is set to flag this share of held-out normal rows.",
    )
    batch_size: int = Field(
        256, ge=16, title="Batch size", description="Training rows per batch in the concept-agnostic setting."
    )


class Spec(Params):
    preset: Literal["paper"] | None = None
    data: DataSpec
    scenario: ScenarioSpec
    experiment: ExperimentSpec

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> Self:
        """Validate, and fill in every default."""
        for table in ("data", "scenario", "experiment"):
            if not isinstance(values.get(table, {}), Mapping):
                raise LadError(f"'{table}' must be a table: write [{table}] above its keys.")
        paper = values.get("preset") == "paper"
        data = DataSpec.parse(values.get("data", {}), "[data]")
        sizes = paper_sizes(catalogue.entry(data.dataset)) if paper and data.dataset else {}
        tables = {
            "data": data,
            "scenario": parse_scenario({**sizes, **values.get("scenario", {})}, paper),
            "experiment": parse_experiment(values.get("experiment", {}), paper),
        }
        return cls.parse({**values, **tables})

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Read a TOML file. Relative paths in it start at its folder."""
        folder = Path(path).absolute().parent
        spec = cls.from_dict(parse_toml(Path(path).read_bytes()))
        return spec.with_paths(lambda name: str(folder / Path(name).expanduser()))

    def with_paths(self, change: Callable[[str], str]) -> Self:
        paths = {
            "files": [change(name) for name in self.data.files],
            "scenario": self.data.scenario and change(self.data.scenario),
        }
        return self.model_copy(update={"data": self.data.model_copy(update=paths)})

    def to_dict(self) -> dict[str, Any]:
        values = self.model_dump(mode="json", by_alias=True, exclude_none=True)
        return values | {"data": self.data.model_dump(mode="json", exclude_defaults=True, exclude_none=True)}

    def to_toml(self) -> str:
        """For a file that lies beside the data files."""
        return tomli_w.dumps(self.with_paths(lambda name: Path(name).name).to_dict())


def paper_sizes(entry: catalogue.Entry | None) -> dict[str, int | None]:
    """The concept count and row cap that the paper's authors use for this data, if it is theirs."""
    return {"concepts": entry.concepts, "max_rows": entry.max_rows} if entry and entry.table1 else {}


def with_preset(values: Mapping[str, Any], paper: bool) -> dict[str, Any]:
    """Switch the paper preset, forgetting the keys that would overrule it."""

    def freed(choice: Any) -> Any:
        if not isinstance(choice, dict):
            return choice
        return {
            key: value for key, value in choice.items() if key not in PAPER_PARAMS.get(choice["name"], {})
        }

    scenario = {
        key: freed(value) for key, value in values.get("scenario", {}).items() if key not in PAPER_SCENARIO
    }
    experiment = {
        key: list(map(freed, value)) if isinstance(value, list) else value
        for key, value in values.get("experiment", {}).items()
    }
    data = values.get("data", {})
    if paper:
        scenario |= paper_sizes(catalogue.entry_for(DataSpec.parse(data)))
    return {
        **({"preset": "paper"} if paper else {}),
        "data": data,
        "scenario": scenario,
        "experiment": experiment,
    }


def with_rivals(values: Mapping[str, Any]) -> dict[str, Any]:
    """The spec with the usual candidates added to its own, and enough seeds to tell them apart."""
    experiment, defaults = dict(values.get("experiment", {})), ExperimentSpec().model_dump()
    for key, rivals in RIVALS.items():
        chosen = experiment.get(key, defaults[key])
        names = {Choice.model_validate(entry).name for entry in chosen}
        experiment[key] = [*chosen, *(name for name in rivals if name not in names)]
    seeds = experiment.get("seeds", defaults["seeds"])
    experiment["seeds"] = [*seeds, *range(max(seeds) + 1, max(seeds) + 1 + RIVAL_SEEDS - len(seeds))]
    return {**values, "experiment": experiment}


def parse_toml(content: bytes) -> dict[str, Any]:
    try:
        return tomllib.loads(content.decode("utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise LadError(f"The spec is not valid TOML in UTF-8: {error}.") from None


def parse_experiment(values: Mapping[str, Any], paper: bool = False) -> ExperimentSpec:
    spec = ExperimentSpec.parse(values, "[experiment]")
    if len(set(spec.seeds)) < len(spec.seeds):
        raise LadError("[experiment]: a seed is listed twice, which would fake agreement; list each once.")
    detectors = [choice.resolved(DETECTORS, paper) for choice in spec.detectors]
    strategies = [choice.resolved(STRATEGIES, paper) for choice in spec.strategies]
    for choice in strategies:
        if reason := obstacle(STRATEGIES[choice.name], [DETECTORS[d.name] for d in detectors], spec.setting):
            raise LadError(f"The strategy '{choice.name}' {reason}; change that, or remove the strategy.")
        if spec.setting == "concept-agnostic" and choice.params.get("buffer") == "balanced":
            raise LadError(
                "A balanced buffer needs concept boundaries, which this setting hides; use 'reservoir'."
            )
    return spec.model_copy(update={"detectors": detectors, "strategies": strategies})


def labels(choices: list[Choice]) -> list[str]:
    """Each choice's name, made distinct by what differs where a name is listed twice."""
    made: list[str] = []
    for choice in choices:
        twins = [other.params for other in choices if other.name == choice.name]
        differing = [
            f"{key}={value}"
            for key, value in choice.params.items()
            if any(t.get(key) != value for t in twins)
        ]
        label = f"{choice.name} ({', '.join(differing)})" if differing else choice.name
        made.append(f"{label} #{len(made) + 1}" if label in made else label)
    return made
