"""Check that ``compare`` sees a real gain, and does not invent one.

python benchmarks/verdicts.py --data DIR
"""

import argparse
from collections import Counter
from pathlib import Path

from accuracy import MAIN_MODELS, build
from problems import problem

from lvq_curriculum_plugin import compare

SETS, TRIES, SEEDS = ("vehicle", "satellite"), 10, 5


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    folder = parser.parse_args().data
    for source in SETS:
        data = problem(folder, source, "40%", 0)
        for name in MAIN_MODELS:
            model, test = build(name, 0, data.X.shape[1]), (data.X_test, data.y_test)
            result = compare(model, data.X, data.y, test_data=test)
            print(f"{name} on {source}, 40% flipped\n{result}\n", flush=True)

    found: Counter[str] = Counter()
    for attempt in range(TRIES):
        data = problem(folder, SETS[attempt % 2], "clean", attempt)
        model = build(MAIN_MODELS[attempt // 2 % 2], 0, data.X.shape[1])
        seeds = range(SEEDS * attempt, SEEDS * (attempt + 1))
        result = compare(model, data.X, data.y, ["random"], seeds=seeds)
        found[result.verdicts["random"]] += 1
    print(f"The random control on clean data, in {TRIES} tries: {dict(found)}")


if __name__ == "__main__":
    main()
