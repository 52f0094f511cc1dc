"""Eight generated weeks of a pumping station, logged every ten minutes, with a fixed seed.

Demand follows the day and wanders, and temperatures lag behind the load, so each row depends on those
before it. The station changes between four regimes, which lie much further apart than a fault moves it.
"""

import numpy as np
import pandas as pd

START, ROWS_PER_DAY = "2025-01-06", 144

# Regime: pump speed (1 is rated), the network's resistance, and the suction pressure in bar.
_REGIMES = {
    "normal demand": (0.80, 1.0, 1.5),
    "low demand": (0.58, 1.5, 1.8),
    "filling the reservoir": (0.98, 0.75, 1.1),
    "supplying a second district": (0.92, 1.7, 0.8),
}
_NORMAL, _LOW, _FILLING, _DISTRICT = _REGIMES
_STAYS = [  # regime, days
    *((_NORMAL, 3.3), (_LOW, 2.5), (_FILLING, 2.1), (_DISTRICT, 3.2), (_NORMAL, 3.4), (_LOW, 2.0)),
    *((_FILLING, 2.6), (_DISTRICT, 2.3), (_NORMAL, 4.9), (_FILLING, 1.7), (_LOW, 3.4), (_DISTRICT, 4.2)),
    *((_NORMAL, 3.8), (_FILLING, 2.2), (_DISTRICT, 3.5), (_LOW, 2.6), (_NORMAL, 3.6), (_DISTRICT, 2.4)),
    (_FILLING, 2.3),
]
_FAULTS = [  # fault, the day on which it starts, hours
    *(("leak", 15.6, 4), ("worn bearing", 18.9, 6), ("cavitation", 21.4, 0.5), ("blocked cooling", 24.5, 5)),
    *(("cavitation", 28.1, 1.5), ("leak", 30.3, 2), ("worn bearing", 34.7, 3), ("clogged filter", 37.4, 7)),
    *(("blocked cooling", 40.6, 3), ("leak", 43.9, 1), ("clogged filter", 46.5, 2.5)),
    *(("cavitation", 52.6, 1), ("worn bearing", 54.8, 4)),
]


def pump_station(random: np.random.Generator) -> pd.DataFrame:
    ends = np.cumsum([days for _, days in _STAYS]) * ROWS_PER_DAY
    regime = np.repeat([name for name, _ in _STAYS], np.diff(ends.round().astype(int), prepend=0))
    rows = len(regime)
    fault = np.full(rows, "none", dtype=object)
    for name, day, hours in _FAULTS:
        start = round(day * ROWS_PER_DAY)
        fault[start : start + round(hours * ROWS_PER_DAY / 24)] = name
    leak, worn, cavitation = (fault == name for name in ("leak", "worn bearing", "cavitation"))
    hot, clogged = fault == "blocked cooling", fault == "clogged filter"

    def noise(spread: float) -> np.ndarray:
        return random.normal(0, spread, rows)

    def wander(spread: float, memory: int) -> np.ndarray:
        return _lagging(np.append(0, noise(spread)[1:]), memory) * np.sqrt(2 * memory - 1)

    rated, resistance, suction = np.array([_REGIMES[name] for name in regime]).T
    daytime = -np.cos(2 * np.pi * (np.arange(rows) / ROWS_PER_DAY - 0.12))
    speed = rated * (1 + 0.04 * daytime + wander(0.012, 12))
    flow = 400 * speed / np.sqrt(resistance) * (1 + wander(0.005, 6) + 0.045 * leak - 0.04 * clogged)
    head = 3.2 * speed**2 * (1 + resistance) / 2 * (1 - 0.05 * leak - 0.05 * cavitation)
    inlet = suction - 0.05 * daytime + wander(0.015, 30) - 0.1 * clogged - 0.06 * cavitation
    current = (12 + 0.055 * flow * head) * (1 + 0.025 * worn)
    air = 14 + 2.5 * daytime + wander(0.7, 100)
    sensors = {
        "speed_rpm": 1480 * speed + noise(3),
        "flow_m3_h": flow + noise(2),
        "suction_pressure_bar": inlet + noise(0.01),
        "discharge_pressure_bar": inlet + head + noise(0.02),
        "motor_current_a": current + noise(0.35),
        "motor_temperature_c": air + _lagging(18 + 0.35 * current, 2) + 3.5 * hot + noise(0.4),
        "bearing_temperature_c": air + _lagging(10 + 22 * speed, 2) + 1.8 * worn + noise(0.35),
        "vibration_mm_s": 0.6 + 2 * speed + wander(0.03, 8) + 0.25 * worn + 0.5 * cavitation + noise(0.06),
    }
    times = pd.date_range(START, periods=rows, freq="10min")
    columns = {name: values.round(3) for name, values in sensors.items()}
    return pd.DataFrame({"time": times, **columns, "regime": regime, "fault": fault})


def _lagging(values: np.ndarray, rows: int) -> np.ndarray:
    """What follows `values` with a delay of about this many rows."""
    return pd.Series(values).ewm(alpha=1 / rows, adjust=False).mean().to_numpy()
