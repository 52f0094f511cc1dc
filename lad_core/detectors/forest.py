"""Isolation Forest: fitted by scikit-learn, then laid out as arrays and walked without branches."""

import numpy as np
import sklearn
from numba import njit
from sklearn import ensemble

from lad_core.detectors.base import Detector
from lad_core.parallel import map_blocks


class IsolationForest(Detector):
    scores_rows_alone = True

    def fit(self, rows: np.ndarray) -> None:
        # Leaving some rows out of every tree is what makes `held_out_scores` free.
        per_tree = min(self.params.max_samples, max(2, len(rows) * 3 // 4))
        # Trees compare in float32, which would lose small differences beside a large offset.
        self._centre = np.median(rows, axis=0)
        forest = ensemble.IsolationForest(
            n_estimators=self.params.n_estimators, max_samples=per_tree, random_state=self.seed
        )
        with sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
            forest.fit(self._narrow(rows))

        # Node i has its children at 2i and 2i + 1. Below an early leaf every row goes left.
        leaves = 2 ** int(np.ceil(np.log2(per_tree)))
        shape = (len(forest.estimators_), leaves)
        self._trees = (np.zeros(shape, np.uint32), np.full(shape, np.inf), np.zeros(shape))
        usual_depth = _usual_depths(per_tree)
        for tree, *layout in zip((e.tree_ for e in forest.estimators_), *self._trees, strict=True):
            links = np.stack([tree.children_left, tree.children_right, tree.feature]).astype(np.int64)
            _lay_out(links, tree.threshold.copy(), usual_depth[tree.n_node_samples], *layout)
        self._usual_depth = usual_depth[per_tree]
        self._bags = np.array(forest.estimators_samples_, dtype=np.int32)

    def score(self, rows: np.ndarray) -> np.ndarray:
        return self._from_depth(self._depth_sums(rows) / len(self._bags))

    def held_out_scores(self, rows: np.ndarray) -> np.ndarray:
        """Each row is scored by the trees that did not see it."""
        sums, counts = self._depth_sums(rows), np.full(len(rows), len(self._bags))
        narrow = self._narrow(rows)
        for tree, bag in enumerate(self._bags):
            sums[bag] -= _walk(narrow[bag], *(part[tree : tree + 1] for part in self._trees))
            counts[bag] -= 1
        return self._from_depth(sums[counts > 0] / counts[counts > 0]) if counts.any() else self.score(rows)

    def _narrow(self, rows: np.ndarray) -> np.ndarray:
        return np.clip(rows - self._centre, -1e38, 1e38).astype(np.float32, order="C")

    def _depth_sums(self, rows: np.ndarray) -> np.ndarray:
        return map_blocks(lambda block: _walk(self._narrow(block), *self._trees), rows, 512)

    def _from_depth(self, depth: np.ndarray) -> np.ndarray:
        return 2 ** (-depth / self._usual_depth)


def _usual_depths(most_rows: int) -> np.ndarray:
    """The mean depth of a search among 0, 1, 2, ... rows (Liu, Ting and Zhou 2008)."""
    n = np.arange(3, most_rows + 1)
    return np.concatenate([[0, 0, 1], 2 * (np.log(n - 1) + np.euler_gamma) - 2 * (n - 1) / n])


@njit("void(i8[:, ::1], f8[::1], f8[::1], u4[::1], f8[::1], f8[::1])", cache=True)
def _lay_out(
    links: np.ndarray,
    cuts: np.ndarray,
    rest: np.ndarray,
    feature: np.ndarray,
    cut: np.ndarray,
    depth: np.ndarray,
) -> None:
    place = np.ones(len(cuts), np.int64)
    for node in range(len(cuts)):  # parents come before their children
        here = place[node]
        if links[0, node] >= 0:
            feature[here], cut[here] = links[2, node], cuts[node]
            place[links[0, node]], place[links[1, node]] = 2 * here, 2 * here + 1
        else:
            steps = int(np.log2(here))
            depth[here * (len(depth) >> steps) - len(depth)] = steps + rest[node]


@njit("f8[::1](f4[:, ::1], u4[:, ::1], f8[:, ::1], f8[:, ::1])", cache=True, nogil=True)
def _walk(rows: np.ndarray, features: np.ndarray, cuts: np.ndarray, depths: np.ndarray) -> np.ndarray:
    """The sum of each row's depths. All rows go down one level together, so their loads overlap."""
    leaves = depths.shape[1]
    total = np.zeros(len(rows))
    nodes = np.empty(len(rows), np.uint32)
    for tree in range(len(depths)):
        feature, cut, depth = features[tree], cuts[tree], depths[tree]
        nodes[:] = 1
        for _ in range(int(np.log2(leaves))):
            for row in range(len(rows)):
                node = nodes[row]
                nodes[row] = 2 * node + (rows[row, feature[node]] > cut[node])
        for row in range(len(rows)):
            total[row] += depth[np.uint32(nodes[row] - leaves)]
    return total
