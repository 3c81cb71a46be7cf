import pytest
import torch
from torch import nn
from torch.nn import functional as F
from torch.testing import assert_close

from iats_d2.modeling.reading.recognizers import CTCRecognizer
from iats_d2.modeling.reading.spelling import SpellingModel
from iats_d2.pipeline.decoding import allowing, decode_ctc
from iats_d2.pipeline.spelling import Spelling, close_paths, digit_classes
from iats_d2.structures import Charset, Transcripts

CHARSET = Charset("ZO0")


def seen(*steps):
    """The logits (1, T, 4) of steps that each give some characters their probability."""
    return torch.tensor([[[step.get(c, 1e-5) for c in "-ZO0"] for step in steps]]).log()


@pytest.fixture(scope="module")
def recognizer():
    """It has only ever been told ZOO, and takes its sequences for logits."""
    torch.manual_seed(0)
    encoder = {"in_channels": 3, "height": 1, "convs": (), "hidden_size": 4}
    recognizer = CTCRecognizer(num_classes=CHARSET.num_classes, spelling_weight=0.5, **encoder)
    recognizer.classifier = nn.Identity()
    optimizer = torch.optim.Adam(recognizer.spelling.parameters(), lr=0.01)
    for _ in range(20):
        optimizer.zero_grad()
        recognizer.spelling(CHARSET.encode(Transcripts.from_texts(["ZOO"]))).sum().backward()
        optimizer.step()
    return recognizer.requires_grad_(False)


def ending_in(last):
    return seen({"Z": 1}, {"O": 1}, {"-": 1}, last)


def test_spelling_settles_a_doubt_but_not_what_is_clear(recognizer):
    words = torch.cat([ending_in({"0": 0.7, "O": 0.3}), ending_in({"0": 0.95, "O": 0.05})])
    classes, likelihood = recognizer.decode(words)
    assert CHARSET.decode(classes).tolist() == ["ZOO", "ZO0"]
    assert_close(likelihood.exp(), torch.tensor([0.7, 0.95]), atol=1e-3, rtol=0)


def test_spelling_neither_changes_a_number_nor_makes_one(recognizer, monkeypatch):
    monkeypatch.setattr(recognizer, "digits", digit_classes("ZO0"))
    classes, _ = recognizer.decode(ending_in({"0": 0.7, "O": 0.3}))
    assert CHARSET.decode(classes).tolist() == ["ZO0"]


def test_an_illegible_strip_is_not_spelt():
    def model(classes):
        raise AssertionError("spelling was asked")

    vague = seen(*[{"-": 0.2, "Z": 0.3, "O": 0.26, "0": 0.24}] * 4).numpy()
    assert decode_ctc(vague, spelling=Spelling(model, 0.5, []))[0].tolist() == [[1, 0, 0, 0]]


def test_spelling_writes_nothing_that_is_not_allowed(recognizer):
    classes, _ = recognizer.decode(
        ending_in({"0": 0.5, "O": 0.5}), torch.from_numpy(allowing("ZO0", "Z0"))
    )
    assert "O" not in CHARSET.decode(classes).tolist()[0]


@pytest.mark.parametrize(("steps", "classes"), [(1, 2), (3, 4), (40, 96)])
def test_close_paths_start_with_the_best_and_stay_near_it(steps, classes):
    scores = 2 * torch.randn(30, steps, classes)
    word, paths = map(torch.from_numpy, close_paths(scores.numpy()))
    counts = word.bincount()
    assert len(counts) == 30 < len(paths)
    assert torch.equal(paths[counts.cumsum(0) - counts], scores.argmax(-1))
    costs = (scores.amax(-1)[word] - scores[word].gather(2, paths[..., None])[..., 0]).sum(1)
    assert costs.max().exp() < 10


def test_padding_does_not_change_a_texts_cost():
    model, classes = SpellingModel(5), torch.tensor([[1, 4, 2]])
    assert_close(model(F.pad(classes, (0, 2))), F.pad(model(classes), (0, 2)))
