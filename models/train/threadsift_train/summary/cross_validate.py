"""Cross-validates the default summariser's design, through the product's own selection."""

import argparse
import tempfile
from pathlib import Path

import torch

from threadsift_train.summary import data, train
from threadsift_train.summary.answer import fit_answer
from threadsift_train.summary.measure import measure, print_table
from threadsift_train.summary.network import Head
from threadsift_train.summary.salience import fit_salience
from threadsift_train.word_vectors import word_vectors


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--history", type=Path, required=True, help="a data set with votes")
    parser.add_argument("file", type=Path, help="summarised threads")
    parser.add_argument("--folds", type=int, default=3)
    arguments = parser.parse_args()

    torch.manual_seed(0)
    names, folds = data.feature_names(arguments.history), arguments.folds
    answer = fit_answer(data.read(arguments.history), names)
    threads = data.summarised_by(None, [arguments.file])
    pretrained, held_out = word_vectors(train.PRETRAINED_WIDTH), []
    with tempfile.TemporaryDirectory() as scratch:
        for fold in range(folds):
            training = [thread for number, thread in enumerate(threads) if number % folds != fold]
            encoder, context = fit_salience(training, names, pretrained)
            model = Path(scratch) / str(fold)
            train.export(encoder, Head(context, answer), names, model)
            held_out += data.summarised_by(model, [arguments.file])[fold::folds]
    print_table([("Held out", measure((thread, thread.chosen) for thread in held_out))])


if __name__ == "__main__":
    main()
