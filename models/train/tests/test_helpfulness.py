"""Trains tiny models on made-up votes, and runs them in the real binary."""

import json
from dataclasses import replace
from pathlib import Path

import pytest
import torch

from threadsift_train.binary import threadsift
from threadsift_train.helpfulness import directory, fit, published, teachers
from threadsift_train.helpfulness.fine_tune import BUILT_IN, fine_tune, is_better
from threadsift_train.helpfulness.history import History, using
from threadsift_train.helpfulness.network import Network, Verdicts

SAMPLES = Path(__file__).parents[3] / "samples" / "made-up-threads.jsonl"
TOKENIZER = BUILT_IN / "tokenizer.json"

pytestmark = pytest.mark.usefixtures("binary")


@pytest.fixture(scope="module")
def history(tmp_path_factory: pytest.TempPathFactory) -> History:
    """A forum with a taste that the built-in model lacks: it votes for the last reply."""
    events = [json.loads(line) for line in SAMPLES.read_text().splitlines()]
    last = {event["thread_id"]: event["post_id"] for event in events}
    voted = [event | {"votes": int(event["post_id"] in last.values())} for event in events]
    path = tmp_path_factory.mktemp("forum") / "history.jsonl"
    path.write_text("\n".join(map(json.dumps, voted)))
    return History([path])


def daemon_verdicts(model: Path) -> torch.Tensor:
    every_reply = ["--emit=alerts", "--set=alerts.threshold=0"]
    alerts = map(
        json.loads, threadsift("replay", SAMPLES, *every_reply, *using(model)).splitlines()
    )
    return torch.tensor([[alert[name] for name in Verdicts._fields] for alert in alerts])


@pytest.mark.parametrize("variant", published.VARIANTS)
def test_the_daemon_runs_a_published_variant_as_pytorch_does(
    variant: str, history: History, tmp_path: Path
) -> None:
    torch.manual_seed(0)
    dataset = history.labelled_dataset().cut(3, published.MAX_TOKENS)
    words = torch.randn(len(json.loads(TOKENIZER.read_text())["model"]["vocab"]), 100)
    words[0] = 0
    network = published.VARIANTS[variant](words)
    published.fit(network, dataset, epochs=2)
    directory.save(network, dataset, tmp_path, variant, TOKENIZER)
    expected = torch.stack(network.judge(dataset), 1)
    torch.testing.assert_close(daemon_verdicts(tmp_path), expected, atol=1e-4, rtol=0)


def test_fine_tuning_learns_a_forums_taste(history: History, tmp_path: Path) -> None:
    fine_tune(BUILT_IN, history, history, tmp_path)
    assert 0.4 < json.loads((tmp_path / "manifest.json").read_text())["threshold"] < 0.6
    before, after = (history.measure(m)["all"]["average_precision"] for m in (BUILT_IN, tmp_path))
    assert after > before + 0.2
    expected = torch.stack(Network(*directory.load(tmp_path)).judge(history.dataset()), 1)
    torch.testing.assert_close(daemon_verdicts(tmp_path), expected, atol=1e-4, rtol=0)


def test_fine_tuning_on_one_topic_leaves_relevance_alone(history: History, tmp_path: Path) -> None:
    events = [json.loads(line) for line in history.files[0].read_text().splitlines()]
    file = tmp_path / "one-topic.jsonl"
    file.write_text("\n".join(json.dumps(event | {"topic": "all"}) for event in events))
    fine_tune(BUILT_IN, History([file]), History([file]), tmp_path)
    before, after = (daemon_verdicts(model)[:, 1] for model in (BUILT_IN, tmp_path))
    torch.testing.assert_close(after, before, atol=1e-4, rtol=0)


def test_only_a_clear_gain_that_spares_the_top_is_recommended() -> None:
    def report(average: float, top: float) -> dict[str, float]:
        return {"average_precision": average, "precision_at_5_percent": top}

    assert is_better(report(0.2, 0.3), report(0.25, 0.3))
    assert not is_better(report(0.2, 0.3), report(0.201, 0.4))
    assert not is_better(report(0.2, 0.3), report(0.25, 0.2))


def test_training_without_votes_says_so() -> None:
    with pytest.raises(SystemExit, match="needs `votes`"):
        History([SAMPLES]).labelled_dataset()


def test_a_swapped_or_degraded_row_finds_the_reply_as_it_was(history: History) -> None:
    dataset = history.labelled_dataset("--augment")
    rows, originals = dataset.rows, dataset.rows[dataset.originals()]
    assert not rows.is_real().all() and rows.degraded.any()
    assert originals.is_untouched().all()
    assert torch.equal(originals.reply[rows.is_real()], rows.reply[rows.is_real()])
    assert torch.equal(originals.votes, rows.votes)


def test_a_head_trained_from_nothing_learns_from_its_teachers(
    history: History, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    meaning = directory.load(BUILT_IN)[0].meaning.table()
    monkeypatch.setattr(fit, "learn_meaning", lambda *_: meaning)
    monkeypatch.setattr(fit, "STEPS", 60)
    for ensemble in ("FOR_NESTED", "FOR_FLAT"):
        recipes = {replace(recipe, steps=30) for recipe in getattr(teachers, ensemble)}
        monkeypatch.setattr(teachers, ensemble, sorted(recipes, key=repr))
    torch.manual_seed(0)
    dataset = history.labelled_dataset("--augment")
    directory.save(fit.train(dataset), dataset, tmp_path, "taught", TOKENIZER)
    assert history.measure(tmp_path)["all"]["average_precision"] > 0.8
