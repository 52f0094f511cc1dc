"""The φ, γ and λ on offer. A new one is a function and a line here, or an entry point.

φ and γ are `function(rows: Rows, count, params, seed) -> Groups`.
λ is `function(normal centres, anomaly centres, params, seed) -> the anomaly group of each normal group`.
The trait "given" marks groups that mean something as they are, and so are never rearranged.
"""

from pydantic import Field

from lad_core.params import Params
from lad_core.registry import Component, Registry


class KMeansParams(Params):
    starts: int = Field(3, ge=1, le=100, title="Starts", description="The best of this many tries is kept.")
    sample: int = Field(
        20_000, ge=100, title="Rows to fit on", description="Every other row then joins its nearest centre."
    )


class ColumnParams(Params):
    column: str = Field(title="Column", description="Each of its values becomes a group.")


class BlockParams(Params):
    column: str | None = Field(
        None, title="Order by", description="Empty means the time column if there is one, else the row order."
    )


_CLUSTERERS = [
    Component(
        "kmeans",
        "k-means",
        "Groups rows that lie close together. Fast, and what the paper uses.",
        "lad_core.scenarios.grouping:kmeans",
        KMeansParams,
    ),
    Component(
        "gmm",
        "Gaussian mixture",
        "Like k-means, but groups may be stretched or of unequal spread.",
        "lad_core.scenarios.grouping:gaussian_mixture",
    ),
    Component(
        "agglomerative",
        "Agglomerative",
        "Merges the most similar rows step by step until few groups are left.",
        "lad_core.scenarios.grouping:agglomerative",
    ),
    Component(
        "column",
        "An existing column",
        "One group per value of a column, such as site, machine or attack type.",
        "lad_core.scenarios.grouping:by_column",
        ColumnParams,
        ("given",),
    ),
]

PHIS = Registry(
    "phi",
    "lad_lab.phi",
    [
        *_CLUSTERERS,
        Component(
            "blocks",
            "Consecutive blocks",
            "Cuts the rows into equal stretches, by time or by position.",
            "lad_core.scenarios.grouping:blocks",
            BlockParams,
            ("given",),
        ),
    ],
)

GAMMAS = Registry(
    "gamma",
    "lad_lab.gamma",
    [
        *_CLUSTERERS,
        Component(
            "random",
            "Random",
            "Deals the anomalies out evenly, so each concept gets all kinds.",
            "lad_core.scenarios.grouping:at_random",
            traits=("unordered",),
        ),
    ],
)

LAMBDAS = Registry(
    "lambda",
    "lad_lab.lambda",
    [
        Component(
            "closest",
            "Closest",
            "Each concept in turn takes the nearest free group of anomalies. The hardest to detect.",
            "lad_core.scenarios.pairing:closest",
        ),
        Component(
            "matching",
            "Best overall matching",
            "Pairs them so that the total distance is smallest.",
            "lad_core.scenarios.pairing:best_matching",
        ),
        Component("random", "Random", "Pairs them by chance.", "lad_core.scenarios.pairing:at_random"),
        Component(
            "same",
            "Same column value",
            "Each anomaly stays with its own site, file or stretch of time; γ is not used.",
            "lad_core.scenarios.pairing:in_order",
            traits=("follows-phi",),
        ),
    ],
)

# The paper's variants, as (γ, λ).
VARIANTS = {"CC": ("kmeans", "closest"), "CR": ("kmeans", "random"), "R": ("random", "random")}
