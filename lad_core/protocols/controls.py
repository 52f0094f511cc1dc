"""Two checks on the lifelong figure: the placebo, and the test rows shuffled together."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from lad_core.compact import joined, picked
from lad_core.learner import Learner
from lad_core.metrics import roc_auc
from lad_core.protocols.lifelong import Feed, Step
from lad_core.strategies.base import OneModel


@dataclass
class PlaceboTrial:
    """Follows a learner step by step, and scores the placebo's rows as the feed would deliver real ones."""

    feed: Feed
    _cells: list[list[float]] = field(default_factory=list)  # the ROC-AUC in each deal

    def follow(self, learner: Learner, number: int, step: Step) -> None:
        placebos, learned = self.feed.scenario.placebos, self.feed.learned(number)
        if not placebos:
            return
        if _ignores_company(learner):
            known = np.concatenate([scores.values for scores in step.scores if scores])
            values = [known[placebos[concept].rows.ravel()] for concept in learned]
        else:
            answers = self._with_stand_ins.score(learner, number, learned)
            values = [scores.values if scores else np.empty(0) for scores in answers]
        for concept, scores in zip(learned, values, strict=True):
            stands_in = placebos[concept].stands_in
            if len(scores):
                self._cells.append(list(map(roc_auc, scores.reshape(stands_in.shape), stands_in)))

    def lifelong(self) -> list[float]:
        """The lifelong ROC-AUC of each deal."""
        return np.mean(self._cells, axis=0).tolist() if self._cells else []

    @cached_property
    def _with_stand_ins(self) -> Feed:
        scenario = self.feed.scenario
        rows = joined([concept.test for concept in scenario.concepts])
        concepts = [
            replace(concept, test=picked(rows, placebo.rows.ravel()), anomalous=placebo.stands_in.ravel())
            for concept, placebo in zip(scenario.concepts, scenario.placebos, strict=True)
        ]
        return replace(self.feed, scenario=replace(scenario, concepts=concepts))


def mixed_roc_auc(learner: Learner, feed: Feed, last: Step) -> float | None:
    """The mean of the concepts' ROC-AUCs, when all their test rows come shuffled together at the end."""
    scenario, scores = feed.scenario, last.scores
    if not _ignores_company(learner):
        scores = replace(feed, regime_rows=1).score(learner, len(scenario.sequence) - 1)
    pairs = zip(scores, scenario.concepts, strict=True)
    figures = [roc_auc(each.values, concept.anomalous) for each, concept in pairs if each]
    return float(np.mean(figures)) if len(figures) == len(scores) else None


def _ignores_company(learner: Learner) -> bool:
    """Whether a row's score is the same among any other rows, so that the scores at hand will do."""
    strategy = learner.strategy
    if not isinstance(strategy, OneModel) or type(strategy).score is not OneModel.score or not strategy.model:
        return False
    return getattr(strategy.model.detector, "scores_rows_alone", False)
