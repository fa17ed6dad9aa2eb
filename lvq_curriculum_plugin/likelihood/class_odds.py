"""The likelihood: a softmax over the classes, of the nearest prototype in each.

A prototype's score is ``offset − sharpness × distance``, and a class has the score of
its best prototype. So the nearest prototype still decides, and scores are log-odds.
"""

from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import NDArray

_IMPOSSIBLE = -1e30


class ClassSlots(NamedTuple):
    """Which prototypes each class has.

    Attributes:
        codes: Each prototype's class.
        slots: Shape (K, most): the prototypes of each class, padded with −1.
    """

    codes: Any
    slots: Any

    @classmethod
    def of(cls, codes: NDArray[Any]) -> Self:
        counts = np.bincount(codes)
        slots = np.full((len(counts), counts.max()), -1, np.int32)
        is_real = np.arange(counts.max()) < counts[:, None]
        slots[is_real] = np.argsort(codes, kind="stable")
        return cls(np.asarray(codes, np.int32), slots)

    def class_scores(self, scores: Array, softness: Array) -> tuple[Array, Array]:
        """Return each class's score, and each prototype's share in its class's.

        The best prototype is found softly, so that at first all of them learn.
        """
        if self.slots.shape[1] == 1:
            return scores[self.slots[:, 0]], jnp.ones_like(scores)
        is_real = (self.slots >= 0)[..., None]
        grouped = jnp.where(is_real, scores[self.slots], _IMPOSSIBLE)
        best = softness * jax.nn.logsumexp(grouped / softness, axis=1)
        shares = jnp.exp(jnp.minimum(scores - best[self.codes], 0) / softness)
        return best, shares


def margin_of(class_scores: Array, is_own: Array) -> Array:
    """Return the best rival's chance less the label's, as between those two alone."""
    own = jnp.sum(jnp.where(is_own, class_scores, 0), axis=0)
    rival = jnp.where(is_own, _IMPOSSIBLE, class_scores).max(axis=0)
    return jnp.tanh((rival - own) / 2)
