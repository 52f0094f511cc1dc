"""Which learner to use, and how sure that is. The method is in docs/results.md."""

from dataclasses import replace

from lad_core.runs.results import Results
from lad_core.runs.verdict.backtest import judge_backtest
from lad_core.runs.verdict.lifelong import judge_lifelong
from lad_core.runs.verdict.ranking import Verdict


def judge(results: Results) -> Verdict:
    """Where there is a backtest it decides, as only it judges rows that came after the learning."""
    verdict = judge_backtest(results) if results.backtests else judge_lifelong(results)
    note = results.seeds_note(verdict.protocol)
    return replace(verdict, sentences=[*verdict.sentences, note]) if note else verdict
