import numpy as np
import pytest
import torch
from torch import nn

from engine.custom_pack import PREPROCESSING
from engine.errors import EngineError
from train.backbones.layers import conv_bn, head
from train.dataset.augment import CHANGES
from train.loop import Training, schedule
from train.network import Network
from train.ranks import Rank
from train.recipe import AugmentRecipe, Recipe

NO_AUGMENTATION = dict.fromkeys(CHANGES, 0)


def small():
    torch.manual_seed(0)
    backbone = nn.Sequential(conv_bn(3, 8, 5, 8, activation=nn.PReLU(8)), head(8, 14, 128, 0.1))
    return Network(backbone, PREPROCESSING["arcface"])


def training_of(faces, progress=lambda *_: None, **tables):
    return Training(small(), faces, Recipe(**tables), Rank(0, 1, torch.device("cpu")), progress)


LOSSES = [{"kind": kind} for kind in ("arcface", "cosface", "sphereface", "adaface", "magface")]
LOSSES += [
    {"kind": "triplet", "mining": each, "margin": 1.5}
    for each in ("batch-hard", "semi-hard", "offline")
]
LOSSES += [{"kind": "triplet+ce"}, {"sample_rate": 0.5}, {"margins": (1.1, 0.2, 0.1)}]


@pytest.mark.parametrize("loss", LOSSES, ids=str)
def test_each_loss_falls(split, tmp_path, loss):
    training = training_of(
        split[0],
        model={"backbone": "mobilefacenet", "dimensions": 128},
        loss=loss,
        augment=NO_AUGMENTATION,
        optimiser={"steps": 40, "batch_size": 16},
    )
    training.run(tmp_path / "checkpoint.pt")
    assert np.mean(training.losses[-5:]) < 0.9 * np.mean(training.losses[:5])


@pytest.mark.parametrize("loss", [{"kind": "adaface"}, {"kind": "triplet", "mining": "offline"}])
def test_a_resumed_run_ends_exactly_as_an_unbroken_one(split, tmp_path, loss):
    def killed_at_step_six(what, done, total):
        if (what, done) == ("Training", 6):
            raise KeyboardInterrupt

    options = {
        "steps": 9,
        "checkpoint_s": 0,
        "ema": 0.9,
        "frozen_bn": False,
        "mixed_precision": True,
    }
    unbroken = training_of(split[0], loss=loss, optimiser=options).run(tmp_path / "a.pt")
    with pytest.raises(KeyboardInterrupt):
        training_of(split[0], killed_at_step_six, loss=loss, optimiser=options).run(
            tmp_path / "b.pt"
        )
    steps = []
    resuming = training_of(split[0], lambda *at: steps.append(at[:2]), loss=loss, optimiser=options)
    resumed = resuming.run(tmp_path / "b.pt").state_dict()
    assert [done for what, done in steps if what == "Training"] == [6, 7, 8, 9]
    assert all(torch.equal(value, resumed[key]) for key, value in unbroken.state_dict().items())


@pytest.mark.parametrize(
    ("options", "batches"),
    [({}, 0), ({"frozen_bn": False, "ema": 0.9}, 5), ({"recalibrate_bn": True}, 2)],
)
def test_batch_statistics_are_frozen_copied_or_measured_again(split, tmp_path, options, batches):
    norm = (
        training_of(split[0], optimiser={"steps": 5} | options)
        .run(tmp_path / "a.pt")
        .backbone[0][1]
    )
    assert (norm.num_batches_tracked, bool(norm.running_mean.any())) == (batches, batches > 0)


def test_a_loss_that_blows_up_stops_the_run(split, tmp_path):
    with pytest.raises(EngineError, match="Lower the learning rate"):
        training_of(split[0], optimiser={"learning_rate": 1e30}).run(tmp_path / "a.pt")


def test_the_rate_warms_up_and_then_decays():
    assert [schedule(step, 100, 0.1) for step in (0, 9, 10, 55)] == pytest.approx([0.1, 1, 1, 0.5])
    assert 0 < schedule(99, 100, 0.1) < 0.001


@pytest.mark.parametrize("name", AugmentRecipe.model_fields)
def test_each_augmentation_changes_the_face_and_leaves_it_in_place(split, name):
    [face] = split[0].images_bgr([0])
    face = (face * (1, 0.9, 0.8)).astype(np.uint8)
    changed = CHANGES[name](face, np.random.default_rng(0))
    assert (changed.shape, changed.dtype) == (face.shape, face.dtype)
    assert not np.array_equal(changed, face)
    restored = changed[:, ::-1] if name == "flip" else changed
    assert np.corrcoef(restored.mean(axis=2).ravel(), face.mean(axis=2).ravel())[0, 1] > 0.8
