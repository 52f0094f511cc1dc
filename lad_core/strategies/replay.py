"""Learning the new rows together with a sample of old ones."""

import numpy as np

from lad_core.strategies.base import OneModel
from lad_core.strategies.batch import Batch
from lad_core.strategies.buffers import Buffer


class Replay(OneModel):
    _buffer: Buffer | None = None

    def learn(self, batch: Batch) -> None:
        if self._buffer is None:
            balanced = batch.bounded and self.params.buffer != "reservoir"
            self._buffer = Buffer(
                self.params.size, self.rng, balanced, self.params.selection == "representative"
            )
        earlier = self._buffer.rows
        self._buffer.add(batch.rows)
        if self.params.train_on == "buffer":
            rows = self._buffer.rows
        else:
            rows = np.concatenate([earlier, batch.rows]) if len(earlier) else batch.rows
        self.model = self.models.update(self.model, rows)

    @property
    def rows_kept(self) -> int:
        return len(self._buffer.rows) if self._buffer else 0
