"""Prints what SciPy's paired permutation test gives: python permutation.py > permutation.json"""

# mypy: disable-error-code="import-untyped, import-not-found"

import json
from typing import Any

import numpy as np
import scipy
from scipy import stats

RANDOM = np.random.default_rng(17)
DRAWS = 2**20


def case(units: int, fewest: int, most: int, gain: float, family_size: int = 1) -> dict[str, Any]:
    """Two runs with `fewest` to `most` scored samples a task. A family counts by its sum."""
    rates = RANDOM.beta(0.8, 0.8, (units, 1))
    sides = []
    for rate in (rates, rates ** (1 - gain)):
        samples = RANDOM.integers(fewest, most + 1, (units, family_size))
        sides.append((RANDOM.binomial(samples, rate) / samples).sum(axis=1))
    test = stats.permutation_test(
        sides,
        # SciPy's allowance for ties is relative, and so misses those at a sum of 0.
        lambda a, b, axis: np.round(np.sum(b - a, axis=axis), 10),
        permutation_type="samples",
        n_resamples=DRAWS,
        batch=2**14,
        rng=RANDOM,
    )
    differences = list(sides[1] - sides[0])
    return {"differences": differences, "p_value": test.pvalue, "is_exact": 2**units <= DRAWS}


def main() -> None:
    # Few samples give many ties; many unequal ones have no small common denominator.
    cases = [case(units, k, k, 0.4) for units in (2, 7, 12, 16) for k in (1, 2, 3, 10)]
    cases += [case(12, 1, 5, 0.3), case(14, 20, 60, 0.2), case(9, 20, 60, -0.5), case(12, 3, 3, 0)]
    cases += [case(10, 4, 4, 0.3, 5), case(13, 1, 3, 0.2, 8), case(8, 20, 60, 0.1, 3)]
    cases += [case(60, 4, 4, 0.2), case(150, 1, 8, 0.15), case(30, 3, 3, 0.1, 6)]
    cases += [case(25, 20, 60, 0.1), case(40, 20, 60, 0.08), case(30, 20, 60, 0, 4)]
    lines = ",\n".join(map(json.dumps, cases))
    print(f'{{"made_with": "scipy {scipy.__version__}", "cases": [\n{lines}\n]}}')


if __name__ == "__main__":
    main()
