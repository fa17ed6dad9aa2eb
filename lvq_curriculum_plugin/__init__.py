"""Curriculum learning for prosemble's LVQ classifiers, and for any JAX loss.

The public names stand in ``__init__.pyi``. They load on first use, so importing the
package does not import JAX.
"""

import sys

import _lvq_curriculum_autoload
import lazy_loader

from .common.forks import share_gpu_among_workers, watch_forks
from .storage.former_paths import FormerPaths

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

sys.meta_path.append(FormerPaths())
watch_forks()
share_gpu_among_workers()
_lvq_curriculum_autoload.arm()
