"""The parts that a learner file may hold: the kind's name in the file, its class here, and its fields.

The names of kinds and fields are the format, and a field is its attribute without the leading underscore. A
class may move or be renamed freely. When its attributes change, the format gets a migration in `file.py`.
"""

from typing import NamedTuple


class Layout(NamedTuple):
    target: str  # "module:class", under lad_core
    attributes: str
    given: str = ""  # those that are not in the file, as they follow from what it says about the learner


_STRATEGY = "rng boundaries"
_ONE_MODEL = f"{_STRATEGY} model"
_NETWORK = "_centre _scale _shapes _rng weights _held_out"


def _strategy(target: str, attributes: str) -> Layout:
    return Layout(f"strategies.{target}", attributes, "params models")


def _detector(target: str, attributes: str) -> Layout:
    return Layout(f"detectors.{target}", attributes, "params seed")


LAYOUTS = {
    "series": Layout(
        "kept.in_time:InTime",
        "learner period origin step longest_step before end usual unfinished passing",
    ),
    "batches": Layout("kept.in_batches:InBatches", "learner told names router concept_of_expert unfinished"),
    "end": Layout("kept.end:End", "time rows"),
    "rows": Layout("kept.arrivals:Rows", "encoded times marks"),
    "learner": Layout("learner:Learner", "encoder strategy context alarms _last_row _waiting _trials"),
    "encoder": Layout("encoding:Encoder", "codes"),
    "code": Layout("encoding:Code", "column levels one_hot fill centre scale reach"),
    "alarms": Layout(
        "alarms:Alarms", "false_alarm_rate rule threshold _rare _clearly_odd _past _too_few _trouble _window"
    ),
    "window": Layout("detectors.context:Window", "lookback earlier"),
    "averages": Layout("detectors.context:Averages", "spans sums leaps"),
    "leaps": Layout("detectors.context:Leaps", "last_row sums just_leapt"),
    "naive": _strategy("baselines:Naive", _ONE_MODEL),
    "cumulative": _strategy("baselines:Cumulative", f"{_ONE_MODEL} _batches"),
    "frozen": _strategy("baselines:Frozen", f"{_ONE_MODEL} _batches"),
    "mste": _strategy("baselines:Mste", f"{_STRATEGY} _experts"),
    "replay": _strategy("replay:Replay", f"{_ONE_MODEL} _buffer"),
    "generative-replay": _strategy(
        "generative:GenerativeReplay", f"{_ONE_MODEL} _rows_learned _shares _means _spreads"
    ),
    "ewc": _strategy("guarded:Ewc", f"{_ONE_MODEL} _importance _anchor"),
    "lwf": _strategy("guarded:Lwf", f"{_ONE_MODEL} _teacher"),
    "agem": _strategy("guarded:Agem", f"{_ONE_MODEL} _buffer"),
    "der++": _strategy("guarded:DarkReplay", f"{_ONE_MODEL} _buffer"),
    "concept-memory": _strategy(
        "memory:ConceptMemory",
        f"{_STRATEGY} _experts _next_number _segment _rows_before _in_use _router _series",
    ),
    "buffer": Layout("strategies.buffers:Buffer", "_size _rng _balanced _representative _priority rows"),
    "expert": Layout("strategies.memory:Expert", "number model sample rows_learned likeness"),
    "router": Layout("strategies.routing:Router", "samples sizes"),
    "stays": Layout("strategies.stays:Stays", "_most _rng _stores _sketches _undecided experts", "_models"),
    "store": Layout("strategies.stays:Store", "rows ages lots"),
    "sketch": Layout("strategies.stays:Sketch", "_own _origin _product _lengths radius"),
    "recipe": Layout("kept.models:Recipe", "parts", "_models _fitted"),
    "model": Layout("strategies.models:Model", "detector scaler held_out threshold _usual _lift"),
    "scaler": Layout("strategies.scaling:Scaler", "scaling centre unit shown donors"),
    "ocsvm": _detector("svm:OneClassSvm", "_centre _varying _stretch _product _weights"),
    "autoencoder": _detector("neural:Autoencoder", _NETWORK),
    "vae": _detector("neural:Vae", _NETWORK),
    "tcn": _detector("neural:SequenceAutoencoder", _NETWORK),
    "ilof": _detector("online:LofAdapter", "points"),
    "kead": _detector("online:KeadAdapter", "dictionary"),
    "kernel-dictionary": Layout(
        "online.kernel_dictionary:KernelDictionary",
        "bandwidth size learned _gamma _elements _factor _inverse_diagonal _coefficients _totals _squares",
        "params",
    ),
    "ospca": _detector("online:PcaAdapter", "model"),
    "principal-direction": Layout(
        "online.principal_direction:PrincipalDirection", "count mean direction pull _covariance", "params"
    ),
}
