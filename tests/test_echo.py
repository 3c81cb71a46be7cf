import pytest
from helpers import small_config

from iats_d2 import InputError, TextTrainer


def loader(config, echo):
    options = {"DATALOADER.ECHO": echo, "SOLVER.IMS_PER_BATCH": 6, "INPUT.TEXT.AUGMENT": False}
    return iter(TextTrainer.build_train_loader(small_config(config, options)))


def test_a_batch_is_filled_with_earlier_inputs_without_their_words():
    seen, batches = set(), loader("IATS/lite_stages/detector.yaml", echo=3)
    for _ in range(3):
        batch = next(batches)
        assert [len(each["instances"]) > 0 for each in batch] == [True] * 2 + [False] * 4
        seen |= {(each["image"], each["priors"]) for each in batch[:2]}
        assert {(each["image"], each["priors"]) for each in batch[2:]} <= seen
        assert ["photo" in each for each in batch] == [True] * 2 + [False] * 4


@pytest.mark.parametrize(
    ("config", "echo"),
    [("IATS/lite.yaml", 0), ("VTI/lite.yaml", 2), ("IATS/lite_stages/reader.yaml", 2)],
)
def test_an_echo_that_cannot_work_is_refused(config, echo):
    with pytest.raises(InputError, match=r"DATALOADER\.ECHO"):
        loader(config, echo)
