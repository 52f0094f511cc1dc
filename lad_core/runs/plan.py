"""The tasks of an experiment. A task's key names its data and its settings; `stamps.py` names its code."""

from pydantic import Field

from lad_core.detectors import DETECTORS
from lad_core.files import digest
from lad_core.params import Params
from lad_core.registry import Choice
from lad_core.spec import Spec, labels
from lad_core.strategies import STRATEGIES, suits

KEY = r"^[0-9a-f]{16}$"  # keys become file names


class Task(Params):
    key: str = Field(pattern=KEY)
    scenario_key: str = Field(pattern=KEY)
    detector: str
    strategy: str
    seed: int
    detector_choice: Choice
    strategy_choice: Choice


def scenario_key(spec: Spec, checksum: str, seed: int) -> str:
    values = spec.to_dict()
    data = {key: value for key, value in values["data"].items() if key not in ("files", "scenario")}
    return digest([checksum, data] if spec.data.scenario else [checksum, data, values["scenario"], seed])


def plan(spec: Spec, checksum: str) -> list[Task]:
    experiment = spec.experiment
    common = experiment.model_dump(exclude={"detectors", "strategies", "seeds"})
    tasks = []
    for seed in experiment.seeds:
        scenario = scenario_key(spec, checksum, seed)
        for detector_label, detector in zip(labels(experiment.detectors), experiment.detectors, strict=True):
            for strategy_label, strategy in zip(
                labels(experiment.strategies), experiment.strategies, strict=True
            ):
                if suits(STRATEGIES[strategy.name], DETECTORS[detector.name]):
                    task = Task(
                        key=digest([scenario, common, seed, detector.model_dump(), strategy.model_dump()]),
                        scenario_key=scenario,
                        detector=detector_label,
                        strategy=strategy_label,
                        seed=seed,
                        detector_choice=detector,
                        strategy_choice=strategy,
                    )
                    tasks.append(task)
    return tasks
