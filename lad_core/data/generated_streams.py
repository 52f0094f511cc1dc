"""Generated streams, one for each kind of anomaly, with a fixed seed."""

import numpy as np
import pandas as pd

ROWS = 4_000
START = pd.Timestamp("2025-03-03")


def _marked(starts: list[int], length: int = 1) -> np.ndarray:
    return np.isin(np.arange(ROWS), np.add.outer(starts, np.arange(length)))


def _timed(step: str, anomaly: np.ndarray, **columns: np.ndarray) -> pd.DataFrame:
    times = pd.date_range(START, periods=ROWS, freq=step)
    return pd.DataFrame({"time": times, **columns, "anomaly": anomaly}).round(dict.fromkeys(columns, 3))


def _pump(rng: np.random.Generator, load: np.ndarray, spikes: np.ndarray) -> pd.DataFrame:
    load = load + rng.normal(size=ROWS)
    return _timed(
        "1min",
        spikes,
        pressure_bar=4 + 0.1 * (load + rng.normal(0, 0.4, ROWS) + spikes * rng.uniform(5, 8, ROWS)),
        flow_l_min=120 + 3 * (load + rng.normal(0, 0.4, ROWS)),
        current_a=9 + 0.2 * (load + rng.normal(0, 0.4, ROWS)),
    )


def _points(rng: np.random.Generator) -> pd.DataFrame:
    return _pump(rng, np.zeros(ROWS), _marked([1150, 1480, 1900, 2260, 2710, 3050, 3420, 3800]))


def _regimes(rng: np.random.Generator) -> pd.DataFrame:
    regime = np.repeat([0, 1, 2, 0], [1400, 900, 900, 800])
    frame = _pump(rng, np.array([0, 14, -12])[regime], _marked([1150, 1750, 2080, 2650, 2950, 3600, 3850]))
    return frame.assign(regime=np.array(["normal load", "full load", "idling"])[regime])


def _context(rng: np.random.Generator) -> pd.DataFrame:
    day = -np.cos(2 * np.pi * np.arange(ROWS) / 288)
    odd = _marked([1160, 1590, 2010, 2440, 2890, 3320, 3750])  # near midnight or noon
    return _timed(
        "5min", odd, temperature_c=14 + 6 * np.where(odd, -0.5 * day, day) + rng.normal(0, 0.3, ROWS)
    )


def _collective(rng: np.random.Generator) -> pd.DataFrame:
    stalled = _marked([1300, 2450, 3600], 40)
    swing = np.where(stalled, 0, np.sin(2 * np.pi * np.arange(ROWS) / 21.7))
    return _timed("1s", stalled, piston_position_mm=50 + 20 * swing + rng.normal(0, 1.5, ROWS))


def _bursts(rng: np.random.Generator) -> pd.DataFrame:
    steady = rng.exponential(90, 1_900).cumsum()
    bursts = [rng.uniform(hour, hour + 0.1, size) * 3600 for hour, size in ((13, 30), (26, 20), (39, 45))]
    seconds = np.sort(np.concatenate([steady, *bursts]))
    times = START + pd.to_timedelta(seconds.round(), unit="s")
    during = np.any([(burst.min() <= seconds) & (seconds <= burst.max()) for burst in bursts], axis=0)
    return pd.DataFrame({"time": times, "anomaly": during})


STREAMS = {
    "stream-regimes": _regimes,
    "stream-point": _points,
    "stream-contextual": _context,
    "stream-collective": _collective,
    "stream-bursts": _bursts,
}
