"""The CNN experiment: its statistics, its input, and a whole run on an easy problem."""

import json
import sys

import jax
import numpy as np
import pytest
from helpers import ROOT, run
from scipy import stats
from talk import network, paper, protocol, runs
from talk.findings import Interval, contrast, interval, verdict

RNG = np.random.default_rng


@pytest.mark.parametrize("axis", [0, 1])
def test_with_one_source_of_spread_the_interval_is_students(axis):
    values = RNG(0).normal(size=12)
    table = np.moveaxis(np.tile(values, (7, 1)), 1, axis)
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    np.testing.assert_allclose(interval(table), [values.mean(), *expected])


@pytest.mark.parametrize(("of_seeds", "of_images"), [(1, 0), (0, 3), (1, 3)])
def test_the_interval_holds_the_truth_as_often_as_it_says(of_seeds, of_images):
    rng, held = RNG(0), 0
    for _ in range(400):
        effects = rng.normal(0, of_seeds, (10, 1)) + rng.normal(0, of_images, 60)
        _, low, high = interval(effects + rng.normal(0, 4, (10, 60)))
        held += low < 0 < high
    assert 0.92 < held / 400 < 0.98


@pytest.mark.parametrize(
    ("low", "high", "gain", "no_gain", "no_loss"),
    [
        (0.1, 0.8, "confirmed", "refuted", "confirmed"),
        (-0.5, 0.9, "refuted", "confirmed", "confirmed"),
        (-0.5, 1.5, "undecided", "undecided", "confirmed"),
        (-1.5, 0.5, "refuted", "confirmed", "undecided"),
        (-3, -0.1, "refuted", "confirmed", "refuted"),
    ],
)
def test_verdicts(low, high, gain, no_gain, no_loss):
    found = Interval((low + high) / 2, low, high)
    verdicts = [verdict(kind, found) for kind in ("gain", "no gain", "no loss")]
    assert verdicts == [gain, no_gain, no_loss]


def test_a_harder_problem_is_judged_by_the_difference_of_two_gains():
    counts = {"vanilla": 60, "transfer, staircase": 62}
    counts |= {"vanilla, noisy": 40, "transfer, noisy": 47}
    right = {k: np.tile(np.arange(100) < n, (3, 35, 1)) for k, n in counts.items()}
    assert contrast(right, protocol.CLAIMS[-1]).mean == pytest.approx(7 - 2)


@pytest.mark.slow
def test_the_pacing_is_the_papers():
    def sizes(name):
        curriculum = runs.curriculum_of(protocol.CONDITIONS[name])
        options = {"batch_size": 2000, "total_steps": 1750, "key": jax.random.key(0)}
        rows = np.asarray(curriculum.batches(np.arange(200.0), **options))
        return [len(np.unique(rows[step])) for step in range(25, 300, 50)]

    np.testing.assert_allclose(
        sizes(protocol.TRANSFER), 8 * 1.9 ** np.arange(6), atol=2
    )
    np.testing.assert_allclose(sizes(protocol.STEP), [8] + [200] * 5, atol=1)


def test_exactly_the_stated_share_of_labels_is_made_wrong():
    y = np.arange(200) % 5
    noisy = runs.mislabel(y, 0.2, 0)
    assert (np.sum(noisy != y), set(noisy)) == (40, set(y))


def test_held_out_images_have_no_say_in_the_whitening():
    train, other = RNG(0).integers(256, size=(2, 40, 8, 8, 3))
    first, second = network.whiten(train, other), network.whiten(train, other[:5])
    np.testing.assert_array_equal(first[0], second[0])
    np.testing.assert_allclose(first[1][:5], second[1], atol=1e-5)


def test_the_variants_are_shifts_and_mirror_images():
    x = RNG(0).normal(size=(2, 8, 8, 3))
    copies = network.variants(x)
    np.testing.assert_array_equal(copies[:, 0, 3, 3], x)
    np.testing.assert_array_equal(copies[:, 1, 4, 3, :-1], x[:, 1:, ::-1])


@pytest.mark.slow
def test_a_whole_study_learns_an_easy_problem_and_resumes(tmp_path, optimised):
    y = np.arange(100) % 2
    # The classes differ in contrast, which whitening keeps; brightness it would hide.
    noise = RNG(0).integers(-10, 11, (100, 8, 8, 3))
    images = (128 + noise * (1 + 10 * y[:, None, None, None])).astype("uint8")
    arrays = {"images": images, "y": y, "images_test": images[:20], "y_test": y[:20]}
    command = sys.executable, ROOT / "examples" / "small_mammals.py", "data.npz"
    command += "--steps=35", "--folds=2", "--jobs=1", "--rates", 1e-9, 0.03
    out = tmp_path / "results"

    def study(seeds, **changed):
        features = {"teacher_features": images.std(axis=(1, 2))}
        np.savez(tmp_path / "data.npz", **arrays | features | changed)
        printed = run(*command, f"--seeds={seeds}", cwd=tmp_path)
        kept = {path: path.stat().st_mtime_ns for path in out.rglob("output.pkl")}
        files = (out / f"{name}.json" for name in ("small_mammals", "validation"))
        return printed, kept, *(json.loads(file.read_text()) for file in files)

    printed, kept, curves, tuned = study(2)
    assert [list(seed) for seed in curves] == [list(protocol.CONDITIONS)] * 2
    assert min(curve[-1] for curve in curves[0].values()) > 90
    assert all(f"| {claim.text} |" in printed for claim in protocol.CLAIMS)
    assert (out / "small_mammals.png").stat().st_size

    _, more, longer, _ = study(3)
    assert longer[:2] == curves
    assert kept.items() <= more.items()
    assert len(more) == len(kept) + len(protocol.CONDITIONS)

    _, _, upside_down, tuned_again = study(2, y_test=1 - y[:20])
    assert tuned_again == tuned
    assert upside_down[0]["vanilla"][-1] < 10


def test_the_papers_network_has_its_size_and_its_rates():
    params = jax.eval_shape(lambda key: paper.initialize(key, 32, 5), jax.random.key(0))
    assert [kernel.shape[-1] for kernel, _ in params] == [
        *(32, 32, 64, 64, 128, 128, 256, 256),
        *(512, 5),
    ]
    assert params[-2][0].shape == (2 * 2 * 256, 512)
    rates = [paper.RATES["vanilla"].at(step) for step in (599, 600, 3499)]
    np.testing.assert_allclose(rates, [0.035, 0.035 / 1.8, 0.035 / 1.8**5], rtol=1e-6)


@pytest.mark.slow
def test_a_few_steps_of_the_papers_network_lower_its_loss(optimised):
    y = np.arange(8) % 2
    x = np.float32(RNG(0).normal(size=(8, 32, 32, 3)) + 4 * y[:, None, None, None] - 2)
    params = paper.initialize(jax.random.key(0), 32, 2)

    def loss():
        return -jax.nn.log_softmax(jax.jit(paper.logits)(params, x))[
            np.arange(8), y
        ].mean()

    before = loss()
    for t in range(12):
        params = paper.step(
            params, paper.RATES["vanilla"].at(t), x, y, jax.random.key(t)
        )
    assert loss() < before / 2


@pytest.mark.slow
def test_a_short_run_of_the_papers_protocol_gives_no_verdict(tmp_path, optimised):
    y = np.arange(60) % 2
    images = RNG(0).integers(40, size=(60, 8, 8, 3)) + 100 * y[:, None, None, None]
    arrays = {"images": images, "y": y, "images_test": images[:20], "y_test": y[:20]}
    np.savez(tmp_path / "data.npz", teacher_features=images.mean(axis=(1, 2)), **arrays)
    command = sys.executable, ROOT / "examples" / "small_mammals.py", "data.npz"
    printed = run(*command, "--paper", "--steps=2", "--seeds=2", cwd=tmp_path)
    assert printed.count("not the paper's length") == 3
