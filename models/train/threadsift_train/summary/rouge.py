"""Training targets from people's summaries, on the tokens that `rouge-score` counts."""

from collections import Counter
from collections.abc import Sequence
from functools import cache

from rouge_score.tokenizers import DefaultTokenizer

from threadsift_train.summary.data import Thread

_TOKENIZER = DefaultTokenizer(use_stemmer=True)


@cache
def _stems(word: str) -> list[str]:
    return list(_TOKENIZER.tokenize(word))


def tokenize(text: str) -> list[str]:
    """As `rouge-score` does, but each distinct word is stemmed only once."""
    return [stem for word in text.split() for stem in _stems(word)]


def ngrams(text: str, n: int) -> Counter[tuple[str, ...]]:
    tokens = tokenize(text)
    return Counter(zip(*(tokens[start:] for start in range(n)), strict=False))


def credit(thread: Thread, n: int, share: float) -> list[float]:
    """The matches with a reference that each sentence's n-grams would earn, for each of its words.

    A match is shared among the n-gram's copies in a summary, taken to be `share` of the thread's.
    So "the" earns less than a rare word, since other sentences would supply it anyway.
    """
    sentences = [ngrams(text, n) for text in thread.texts]
    in_thread: Counter[tuple[str, ...]] = Counter()
    for sentence in sentences:
        in_thread.update(sentence)
    references = [ngrams(reference, n) for reference in thread.references]
    return [
        sum(
            copies * min(1.0, reference[gram] / (copies + share * (in_thread[gram] - copies)))
            for reference in references
            for gram, copies in sentence.items()
        )
        / (length * len(references))
        for sentence, length in zip(sentences, thread.lengths, strict=True)
    ]


def greedy_labels(thread: Thread) -> list[bool]:
    """The paper's labels: add the sentence that most raises ROUGE-1, while the budget lasts."""
    references = [ngrams(reference, 1) for reference in thread.references]
    unchosen = {index: ngrams(text, 1) for index, text in enumerate(thread.texts)}
    summary: Counter[tuple[str, ...]] = Counter()
    best, room = 0.0, thread.budget
    while unchosen and room > 0:
        scores = _rouge_with_each(summary, list(unchosen.values()), references)
        score, index = max(zip(scores, unchosen, strict=True))
        if score <= best:
            break
        summary += unchosen.pop(index)
        best, room = score, room - thread.lengths[index]
    return [index not in unchosen for index in range(len(thread.texts))]


def _rouge_with_each(
    summary: Counter[tuple[str, ...]],
    sentences: Sequence[Counter[tuple[str, ...]]],
    references: Sequence[Counter[tuple[str, ...]]],
) -> list[float]:
    """The sum of F over the references, were each sentence in turn added to the summary."""
    scores = [0.0] * len(sentences)
    for reference in references:
        unmatched = reference - summary
        matched, size = reference.total() - unmatched.total(), reference.total() + summary.total()
        for index, sentence in enumerate(sentences):
            gained = (sentence & unmatched).total()
            scores[index] += 2 * (matched + gained) / max(1, size + sentence.total())
    return scores
