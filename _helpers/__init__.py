"""What helpers.py leans on and no student need read. It imports nothing else of the project.

check       arguments, and Newton's stopping rule
curvature   the loss's second derivatives, factored so as to keep their digits
fast        quicker ways to the same loss and the same chain; tests hold them to the plain ones
progress    a progress bar that leaves no trace in a notebook
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Energy = Callable[[Any], Any]
Seed = int | np.random.Generator | None
