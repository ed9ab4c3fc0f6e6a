import json
from collections.abc import Sequence
from pathlib import Path

import onnxruntime
import pytest
import torch
from rouge_score.rouge_scorer import RougeScorer

from threadsift_train.export import ByteEmbedding, encoder_to_onnx, to_onnx
from threadsift_train.summary import baselines, han, rouge
from threadsift_train.summary.answer import fit_answer
from threadsift_train.summary.data import Thread
from threadsift_train.summary.measure import measure
from threadsift_train.summary.train import SELECTION


def thread_of(texts: Sequence[str], references: Sequence[str] = (), **fields: object) -> Thread:
    lengths = [len(text.split()) for text in texts]
    defaults = {
        "topic": None,
        "words": sum(lengths),
        "budget": 10,
        "best_reply": None,
        "posts": list(range(len(texts))),
        "chosen": [],
        "tokens": torch.ones(len(texts), 1),
        "features": torch.zeros(len(texts), 1),
    }
    return Thread(texts=texts, lengths=lengths, references=references, **defaults | fields)


def test_rouge_is_that_of_rouge_score_and_of_the_rust_test() -> None:
    summary = "The buses were running late, so we walked the 2.5 miles."
    reference = "They walk the last miles: the buses run late."
    figures = measure([(thread_of([summary], [reference]), [0])])
    library = RougeScorer(["rouge1", "rouge2"], use_stemmer=True).score(reference, summary)
    for n, expected in [(1, 14 / 21), (2, 6 / 19)]:
        assert library[f"rouge{n}"].fmeasure == pytest.approx(expected)
        assert figures[f"ROUGE-{n}"] == pytest.approx(100 * expected)


def test_greedy_labels_stop_when_rouge_no_longer_rises() -> None:
    texts = ["Take the ferry.", "What lovely weather.", "Take the ferry!", "It is free."]
    labels = rouge.greedy_labels(thread_of(texts, ["Take the ferry, it is free."]))
    assert (labels[0] != labels[2], labels[1], labels[3]) == (True, False, True)


def test_a_word_that_many_sentences_supply_earns_less() -> None:
    thread = thread_of(["ferry", "the", "the", "the", "rain"], ["the ferry"])
    assert rouge.credit(thread, 1, share=0.5) == [1, 0.5, 0.5, 0.5, 0]


def test_every_baseline_fills_the_budget_with_distinct_sentences() -> None:
    texts = [
        "The ferry to the island leaves from the old pier.",
        "Bring a coat, since the upper deck gets very cold.",
        "Tickets are sold at a kiosk near the harbour gate.",
    ]
    thread = thread_of(texts, [texts[0]], budget=25)
    fitted = [baselines.centroid([thread]), baselines.logistic_regression([thread])]
    for rank in [baselines.lex_rank, baselines.sum_basic, baselines.kl_sum, *fitted]:
        assert len(set(baselines.within_budget(thread, rank(thread)))) == 2


def test_the_answer_ranker_learns_the_feature_that_marks_the_best_reply() -> None:
    torch.manual_seed(0)
    threads = [
        thread_of(["word"] * 4, features=rows, best_reply=int(rows[1:, 0].argmax()) + 1)
        for rows in torch.randn(512, 4, 2)
    ]
    ranker = fit_answer(threads, ["post_telling", "post_noise"])
    assert ranker(torch.tensor([[-1.0, 1.0], [1.0, 0.0], [0.0, -1.0]])).argmax() == 1


@torch.no_grad()
def test_the_exported_han_ignores_padding_and_takes_any_thread_length() -> None:
    network = han.Han(ByteEmbedding(torch.randn(30, han.WORD_WIDTH))).eval()
    encoder = onnxruntime.InferenceSession(encoder_to_onnx(network.encoder))
    padded = torch.tensor([[4, 9, 2, 0, 0], [7, 1, 3, 8, 5], [0, 0, 0, 0, 0]])
    vectors = torch.from_numpy(encoder.run(None, {"tokens": padded.numpy()})[0])
    assert vectors.isfinite().all()
    assert torch.allclose(vectors[0], network.encoder(padded[:1, :3])[0], atol=1e-5)

    graph = to_onnx(network.head, {"sentences": vectors}, ["salience"], {"sentences": ["rows"]})
    for rows in (1, han.MAX_SENTENCES + 6):
        sentences = torch.randn(rows, han.SENTENCE_WIDTH)
        (logits,) = onnxruntime.InferenceSession(graph).run(None, {"sentences": sentences.numpy()})
        assert torch.allclose(torch.from_numpy(logits), network.head(sentences), atol=1e-5)


def test_the_built_in_model_was_exported_with_todays_selection() -> None:
    manifest = Path(__file__).parents[2] / "summary" / "manifest.json"
    assert json.loads(manifest.read_text())["selection"] == SELECTION
