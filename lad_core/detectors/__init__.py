"""The detectors on offer. A new one is a `Detector` subclass and a line here, or an entry point."""

from lad_core.detectors import settings
from lad_core.online.settings import IlofParams, KeadParams, OspcaParams, ScanParams
from lad_core.registry import Component, Registry

# A fixed list, so that a spec cannot choose what is imported. Class name: module in pyod.models.
PYOD_MODULES = {
    "AutoEncoder": "auto_encoder",
    "DeepSVDD": "deep_svdd",
    **{
        name: name.lower()
        for name in (
            *("ABOD", "AE1SVM", "CBLOF", "COF", "COPOD", "DIF", "ECOD", "GMM", "HBOS", "HDBSCAN", "IForest"),
            *("INNE", "KDE", "KNN", "KPCA", "LMDD", "LOCI", "LODA", "LOF", "LUNAR", "MAD", "MCD", "OCSVM"),
            *("PCA", "QMCD", "RGraph", "ROD", "SOD", "SOS", "Sampling", "VAE", "ALAD", "AnoGAN", "CD"),
            *("SO_GAAL", "MO_GAAL"),
        )
    },
}

# Why these are not offered. A spec may still name them.
_NEAR_CHANCE = "It often does no better than chance, even on easy data."
PYOD_UNLISTED = dict.fromkeys(("ALAD", "HDBSCAN", "MO_GAAL", "SO_GAAL", "SOS"), _NEAR_CHANCE) | {
    "AE1SVM": "It fails where its last batch has a single row.",
    "LOCI": "It learns nothing, and takes minutes for a thousand rows.",
    "MAD": "It takes a single feature.",
}

DETECTORS = Registry(
    "detector",
    "lad_lab.detectors",
    [
        Component(
            "iforest",
            "Isolation Forest",
            "Cuts the data at random; odd rows are cut off in few steps.",
            "lad_core.detectors.forest:IsolationForest",
            settings.ForestParams,
        ),
        Component(
            "lof",
            "LOF",
            "Local outlier factor: flags rows in thinner surroundings than their neighbours.",
            "lad_core.detectors.neighbours:LocalOutlierFactor",
            settings.LofParams,
        ),
        Component(
            "copod",
            "COPOD",
            "Adds up how far into its column's tail each value lies.",
            "lad_core.detectors.tails:copod",
            settings.CopodParams,
        ),
        Component(
            "ocsvm",
            "OC-SVM",
            "One-class support vector machine: draws a smooth boundary around the normal rows.",
            "lad_core.detectors.svm:OneClassSvm",
            settings.SvmParams,
        ),
        Component(
            "vae",
            "VAE",
            "Variational autoencoder: a neural network that flags rows it cannot redraw.",
            "lad_core.detectors.neural:Vae",
            settings.VaeParams,
            ("incremental", "neural", "generative"),
        ),
        Component(
            "temporal",
            "Temporal",
            "For series: flags a level, or a change of level, unlike any that it has seen.",
            "lad_core.detectors.temporal:Temporal",
            traits=("averages",),
        ),
        Component(
            "tcn",
            "TCN",
            "Temporal convolutional autoencoder: flags a stretch of rows that it cannot redraw.",
            "lad_core.detectors.neural:SequenceAutoencoder",
            settings.SequenceParams,
            ("incremental", "neural", "windows"),
        ),
        Component(
            "autoencoder",
            "Autoencoder",
            "A plain neural network that flags rows it cannot redraw.",
            "lad_core.detectors.neural:Autoencoder",
            settings.AutoencoderParams,
            ("incremental", "neural"),
        ),
        Component(
            "knn",
            "k-NN",
            "Flags rows far from their nearest training rows.",
            "lad_core.detectors.neighbours:NearestNeighbours",
            settings.KnnParams,
        ),
        Component(
            "pca",
            "PCA",
            "Flags rows that the main directions of the data cannot rebuild.",
            "lad_core.detectors.pca:PcaReconstruction",
            settings.PcaParams,
        ),
        Component(
            "ecod",
            "ECOD",
            "Like COPOD, but always takes each value's rarer tail.",
            "lad_core.detectors.tails:Ecod",
        ),
        Component(
            "ilof",
            "Incremental LOF",
            "LOF over a window of the latest rows; new rows push the oldest out.",
            "lad_core.detectors.online:LofAdapter",
            IlofParams,
            ("incremental", "online"),
        ),
        Component(
            "kead",
            "KEAD",
            "Flags rows that few of the latest rows resemble, by a kernel density kept in a dictionary.",
            "lad_core.detectors.online:KeadAdapter",
            KeadParams,
            ("incremental", "online", "late-verdicts"),
        ),
        Component(
            "ospca",
            "osPCA",
            "Oversampling PCA: flags rows that would turn the main direction of all rows learned.",
            "lad_core.detectors.online:PcaAdapter",
            OspcaParams,
            ("incremental", "online"),
        ),
        Component(
            "scan",
            "SCAN statistic",
            "Flags more events in a short time than their normal rate explains.",
            "lad_core.detectors.online:ScanAdapter",
            ScanParams,
            ("online", "events"),
        ),
        *(
            Component(
                f"pyod:{name}",
                f"pyod {name}",
                PYOD_UNLISTED.get(name, "From the pyod library, with its parameters and defaults."),
                f"lad_core.detectors.from_pyod:pyod.{name}",
                settings.PyodParams,
                ("pyod", "unlisted") if name in PYOD_UNLISTED else ("pyod",),
            )
            for name in sorted(PYOD_MODULES)
        ),
    ],
)
