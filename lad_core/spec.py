"""The one description of an experiment: the dashboard's form, the TOML file and the run folder hold it."""

import tomllib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import tomli_w
from pydantic import ConfigDict, Field, model_validator

from lad_core import limits
from lad_core.data import catalogue
from lad_core.data.spec import DataSpec
from lad_core.detectors import DETECTORS
from lad_core.errors import LadError
from lad_core.params import Params
from lad_core.registry import Registry
from lad_core.scenarios import GAMMAS, LAMBDAS, PHIS
from lad_core.strategies import STRATEGIES, Setting, obstacle

Order = Literal["found", "reversed", "random", "largest-first", "smallest-first", "gradual", "abrupt"]

# What the paper preset changes: scenario keys, and the parameters of components by name.
PAPER_SCENARIO = {"sampling": "nearest", "scaling": "paper", "anomaly_share": "paper", "repeats": "split"}
PAPER_PARAMS: dict[str, dict[str, Any]] = {
    "kmeans": {"starts": 10, "sample": limits.MAX_ROWS},
    "copod": {"frozen": False},
    "ocsvm": {"gamma": "auto", "nu": 0.5},
    "naive": {"keep_weights": False},
}


class Choice(Params):
    """A component and its parameters: `"lof"`, or `{ name = "lof", n_neighbors = 5 }`."""

    model_config = ConfigDict(extra="allow")
    name: str

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, value: Any) -> Any:
        return {"name": value} if isinstance(value, str) else value

    @property
    def params(self) -> dict[str, Any]:
        return dict(self.model_extra or {})

    def parsed(self, registry: Registry) -> Params:
        return registry[self.name].params.parse(self.params, self.name)

    def resolved(self, registry: Registry, paper: bool) -> "Choice":
        """With every default spelled out, so that a stored spec outlives changes to them."""
        preset = PAPER_PARAMS.get(self.name, {}) if paper else {}
        params = Choice(name=self.name, **preset | self.params).parsed(registry)
        return Choice(name=self.name, **params.model_dump(exclude_none=True))


class ScenarioSpec(Params):
    concepts: int | None = Field(None, ge=1, le=limits.MAX_CONCEPTS)
    phi: Choice = Choice(name="kmeans")
    gamma: Choice = Choice(name="kmeans")
    lambda_: Choice = Field(Choice(name="closest"), alias="lambda")
    max_rows: int = Field(5000, ge=15, title="Row cap", description="The most normal rows in one concept.")
    sampling: Literal["random", "nearest"] = Field(
        "random",
        title="Above the cap, keep",
        description="A random sample, or the rows nearest the centre (which tends to raise the AUC).",
    )
    train_share: float = Field(
        0.6,
        gt=0,
        lt=1,
        title="Training share",
        description="Of a concept's normal rows; the rest are test rows.",
    )
    anomaly_share: Annotated[float, Field(gt=0, lt=1)] | Literal["paper"] = Field(
        0.3,
        title="Anomaly share",
        description="The most that anomalies make up of a concept's test rows; 10 are always allowed.",
    )
    contamination: float = Field(
        0.0,
        ge=0,
        le=0.5,
        title="Contamination",
        description="The share of unlabelled anomalies among the training rows.",
    )
    scaling: Literal["standard", "min-max", "none", "paper"] = Field(
        "standard",
        title="Scaling",
        description="Fitted on training rows only, except 'paper': min-max and ordinal codes from all rows.",
    )
    repeats: Literal["together", "split"] = Field(
        "together",
        title="Identical rows",
        description="Together keeps all copies on one side, so that no test row is also a training row.",
    )
    order: Order | list[int] = "found"
    sequence: list[int] | None = Field(None, max_length=limits.MAX_STEPS)
    cycles: int = Field(
        1,
        ge=1,
        le=limits.MAX_STEPS,
        title="Cycles",
        description="How many times the whole sequence comes round.",
    )
    rows_per_visit: int | None = Field(
        None,
        ge=5,
        title="Rows per visit",
        description="Empty shares a concept's training rows among its visits, with at least 200 each.",
    )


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


def parse_toml(content: bytes) -> dict[str, Any]:
    try:
        return tomllib.loads(content.decode("utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise LadError(f"The spec is not valid TOML in UTF-8: {error}.") from None


def parse_scenario(values: Mapping[str, Any], paper: bool = False) -> ScenarioSpec:
    spec = ScenarioSpec.parse({**(PAPER_SCENARIO if paper else {}), **values}, "[scenario]")
    if "follows-phi" in LAMBDAS[spec.lambda_.name].traits and "given" not in PHIS[spec.phi.name].traits:
        raise LadError("λ 'same' needs concepts that come from a column or from blocks; change φ or λ.")
    registries = {"phi": PHIS, "gamma": GAMMAS, "lambda_": LAMBDAS}
    return spec.model_copy(
        update={key: getattr(spec, key).resolved(r, paper) for key, r in registries.items()}
    )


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
