"""The data sets that need no download. The generated ones have physical models and a fixed seed.

A fault bends a relation that holds within a regime, by a few times the sensor noise. The regimes lie much
further apart than that, so a detector that knows only another regime cannot see the fault.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd

from lad_core.data.generated_streams import STREAMS
from lad_core.data.pump_station import pump_station
from lad_core.reading.options import ReadOptions
from lad_core.reading.table import Table, table_from_frame

ROWS = 6_000
FAULT_SHARE = 0.1


class _Regime:
    """The random draws for one regime's rows."""

    def __init__(self, random: np.random.Generator, rows: int, faults: tuple[str, ...]) -> None:
        self._random, self._rows = random, rows
        self.faults = np.where(random.random(rows) < FAULT_SHARE, random.choice(faults, rows), "none")
        self._severity = random.uniform(0.25, 1.3, rows)

    def around(self, mean: float, spread: float) -> np.ndarray:
        return self._random.normal(mean, spread, self._rows)

    def fault(self, name: str, size: float) -> np.ndarray:
        """About `size` in the rows with this fault, and 0 in the others."""
        return (self.faults == name) * self._severity * size


Model = Callable[..., dict[str, np.ndarray]]


def _solar(draw: _Regime, sun: float, air: float, wind: float, humidity: float) -> dict[str, np.ndarray]:
    irradiance = sun * draw.around(1, 0.03)
    ambient = draw.around(air, 1.2)
    module = ambient + irradiance * (0.034 - 0.002 * wind) + draw.around(0, 0.8) + draw.fault("hot spot", 7)
    current = 0.18 * irradiance * (draw.around(1, 0.012) - draw.fault("string outage", 0.14))
    voltage = 620 * (1 - 0.0035 * (module - 25)) * (draw.around(1, 0.004) - draw.fault("hot spot", 0.012))
    voltage *= 1 + draw.fault("tracking error", 0.03)
    current *= 1 - draw.fault("tracking error", 0.1)
    power = current * voltage / 1000 * (draw.around(0.97, 0.005) - draw.fault("inverter overheating", 0.1))
    inverter = ambient + 12 + 0.22 * power + draw.around(0, 1) + draw.fault("inverter overheating", 10)
    return {
        "irradiance_w_m2": irradiance,
        "air_temperature_c": ambient,
        "humidity_pct": draw.around(humidity, 2.5) - (ambient - air),
        "module_temperature_c": module,
        "dc_current_a": current,
        "dc_voltage_v": voltage,
        "ac_power_kw": power,
        "inverter_temperature_c": inverter,
    }


def _turbine(
    draw: _Regime, wind: float, rpm: float, pitch: float, power: float, air: float
) -> dict[str, np.ndarray]:
    gust = draw.around(0, 0.03)
    below_rated = pitch < 3  # above it the blades pitch to hold speed and power
    rotor = rpm * (draw.around(1, 0.01) + 0.6 * gust * below_rated - draw.fault("blade icing", 0.07))
    output = power * (draw.around(1, 0.015) + 1.5 * gust * below_rated - draw.fault("blade icing", 0.15))
    output *= 1 - draw.fault("pitch error", 0.09)
    ambient = draw.around(air, 1.2)
    shaking = draw.fault("gearbox wear", 0.55) + draw.fault("blade icing", 0.3)
    return {
        "wind_speed_m_s": wind * (1 + gust),
        "air_temperature_c": ambient,
        "rotor_speed_rpm": rotor,
        "pitch_angle_deg": draw.around(pitch, 0.35)
        + 15 * gust * (not below_rated)
        + draw.fault("pitch error", 2.5),
        "power_kw": output,
        "gearbox_temperature_c": ambient
        + draw.around(30, 1)
        + 0.012 * output
        + draw.fault("gearbox wear", 6),
        "generator_temperature_c": ambient
        + draw.around(28, 1)
        + 0.025 * output
        + draw.fault("cooling failure", 11),
        "vibration_mm_s": draw.around(0.6 + 0.14 * wind, 0.1) + shaking,
    }


def _activity(
    draw: _Regime, pulse: float, cadence: float, motion: float, tilt: float
) -> dict[str, np.ndarray]:
    effort = draw.around(0, 1)
    racing, stumble, breathless = (
        draw.fault(name, 1) for name in ("racing heart", "stumble", "breathlessness")
    )
    return {
        "heart_rate_bpm": draw.around(pulse, 2) + 2.5 * effort + 16 * racing + 5 * breathless,
        "heart_rate_variability_ms": draw.around(4200 / pulse, 2) - effort - 9 * racing,
        "breaths_per_min": draw.around(pulse / 4.6, 0.8) + 0.6 * effort + 4.5 * breathless,
        "blood_oxygen_pct": draw.around(99 - pulse / 70, 0.35) - 1.6 * breathless,
        "cadence_per_min": cadence * (draw.around(1, 0.02) + 0.02 * effort - 0.08 * stumble),
        "acceleration_g": np.abs(draw.around(motion, 0.025) + 0.015 * effort + 0.14 * stumble),
        "trunk_tilt_deg": draw.around(tilt, 1.8) + 8 * stumble,
        "skin_temperature_c": draw.around(31.5 + pulse / 50, 0.2),
    }


_GENERATED: dict[str, tuple[Model, str, tuple[str, ...], dict[str, tuple[float, ...]]]] = {
    "solar": (
        _solar,
        "15min",
        ("string outage", "hot spot", "inverter overheating", "tracking error"),
        {
            "clear winter": (560, 1, 3, 55),
            "spring showers": (380, 12, 5, 84),
            "summer heat": (930, 33, 1, 30),
            "humid haze": (620, 27, 2, 72),
            "autumn breeze": (760, 14, 8, 45),
        },
    ),
    "wind-turbine": (
        _turbine,
        "10min",
        ("gearbox wear", "blade icing", "pitch error", "cooling failure"),
        {
            "light wind": (5.5, 8.5, 0, 380, 18),
            "steady wind": (9, 13, 0.5, 1250, 4),
            "rated power": (14, 16, 9, 2000, 20),
            "curtailed": (12, 11, 14, 800, 12),
            "storm": (22, 15, 23, 1700, 2),
        },
    ),
    "activity": (
        _activity,
        "10s",
        ("racing heart", "stumble", "breathlessness"),
        {
            "strolling": (78, 70, 0.15, 3),
            "running": (158, 165, 1.1, 10),
            "climbing stairs": (112, 105, 0.5, 18),
            "cycling": (135, 85, 0.25, 42),
        },
    ),
}


def offline_table(name: str, options: ReadOptions) -> Table:
    if name == "digits":
        from sklearn.datasets import load_digits

        return table_from_frame(
            load_digits(as_frame=True).frame.rename(columns={"target": "digit"}), options, name
        )

    random = np.random.default_rng(0)
    if name in STREAMS:
        table = table_from_frame(STREAMS[name](random), options, name)
        table.not_features["regime"] = "it names the true regime"
        return table
    frame = pump_station(random) if name == "pump-station" else _regime_by_regime(name, random)
    table = table_from_frame(frame.assign(label=frame["fault"] != "none"), options, name)
    table.not_features.update(regime="it names the true regime", fault="it gives the label away")
    return table


def _regime_by_regime(name: str, random: np.random.Generator) -> pd.DataFrame:
    model, interval, faults, regimes = _GENERATED[name]
    parts = []
    for regime, conditions in regimes.items():
        draw = _Regime(random, ROWS // len(regimes), faults)
        parts.append(pd.DataFrame(model(draw, *conditions)).round(3).assign(regime=regime, fault=draw.faults))
    frame = pd.concat(parts, ignore_index=True)
    times = pd.date_range("2025-01-01", periods=6 * len(frame), freq=interval)
    if name == "solar":  # logged around noon, which spreads the rows over a year
        times = times[(times.hour >= 10) & (times.hour < 14)]
    frame.insert(0, "time", times[: len(frame)])
    return frame
