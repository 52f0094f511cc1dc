"""Generative replay (Shin et al. 2017): the VAE generates stand-ins for the rows it has learned."""

import numpy as np
import torch

from lad_core.detectors.neural import Vae
from lad_core.strategies.base import OneModel
from lad_core.strategies.batch import Batch
from lad_core.strategies.clusters import cluster

CLUSTERS = 64


class GenerativeReplay(OneModel):
    _rows_learned = 0

    def learn(self, batch: Batch) -> None:
        rows = batch.rows
        if self.model and (count := min(self._rows_learned, round(self.params.ratio * len(rows)))):
            generated, scaler = self._generate(self.model.detector, count), self.model.scaler
            rows = np.concatenate([scaler.original(generated) if scaler else generated, rows])
        # Generated rows stand for all the earlier ones, however few of them there are.
        weights = np.ones(len(rows))
        if stand_ins := len(rows) - len(batch.rows):
            weights[:stand_ins] = self._rows_learned / stand_ins
        self._rows_learned += len(batch.rows)
        self.model = self.models.update(self.model, rows)
        self._map_latent_space(self.model.detector, self.model.place(rows), weights)

    def _map_latent_space(self, vae: Vae, rows: np.ndarray, weights: np.ndarray) -> None:
        """Concepts leave holes in the latent space, so codes are drawn where rows lay, not from the prior."""
        network = vae.network()
        encoded = network.encode(vae.tensor(rows))
        codes, residuals = encoded.detach().cpu().numpy(), rows - vae.rows(network.decode(encoded))
        _, clusters = cluster(codes, CLUSTERS, rounds=5, rng=self.rng)
        members = [clusters == number for number in np.unique(clusters)]
        both = np.hstack([codes, residuals])
        self._shares = np.array([weights[m].sum() for m in members]) / weights.sum()
        self._means = np.array([both[m].mean(axis=0) for m in members])
        self._spreads = np.array([both[m].std(axis=0) for m in members])

    def _generate(self, vae: Vae, count: int) -> np.ndarray:
        clusters = self.rng.choice(len(self._shares), count, p=self._shares)
        drawn = self.rng.normal(self._means[clusters], self._spreads[clusters])
        network = vae.network()
        codes, residuals = np.hsplit(drawn, [network.latent])
        return (
            vae.rows(network.decode(torch.tensor(codes, dtype=torch.float32).to(network.weights))) + residuals
        )
