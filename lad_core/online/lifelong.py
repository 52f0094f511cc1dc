"""The online detectors as offered in lifelong experiments. Importing this imports none of their code."""

from lad_core.online.settings import KeadModel, LofModel, PcaModel
from lad_core.registry import Component

COMPONENTS = [
    Component(
        "ilof",
        "Incremental LOF",
        "LOF over a window of the latest rows; new rows push the oldest out.",
        "lad_core.detectors.online:LofAdapter",
        LofModel,
        ("incremental",),
    ),
    Component(
        "kead",
        "KEAD",
        "A kernel density over a window of the latest rows, kept as a small dictionary.",
        "lad_core.detectors.online:KeadAdapter",
        KeadModel,
        ("incremental",),
    ),
    Component(
        "ospca",
        "osPCA",
        "Oversampling PCA: flags rows that would turn the main direction of all rows learned.",
        "lad_core.detectors.online:PcaAdapter",
        PcaModel,
        ("incremental",),
    ),
]
