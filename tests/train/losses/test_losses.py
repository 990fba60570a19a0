"""Each loss against a slow and obvious one."""

import itertools
import math
import statistics

import pytest
import torch
import torch.nn.functional as F  # noqa: N812

from train.losses.margins import make_margin, penalised
from train.losses.objective import Classifier, Objective, mine_offline
from train.recipe import LossRecipe

LABELS = torch.tensor([0, 0, 0, 1, 1, 1, 2, 2, 2, 3, 3, 3])


@pytest.fixture
def batch():
    centres = torch.randn(6, 8)
    return (centres[LABELS] + 0.8 * torch.randn(12, 8)) * 8, centres


def own_logit(kind, angle, length, lengths):
    if kind == "adaface":
        spread = (length - statistics.mean(lengths)) / (statistics.stdev(lengths) + 1e-3)
        quality = min(max(spread * 0.333, -1), 1)
        return math.cos(max(angle - 0.4 * quality, 0)) - (0.4 * quality + 0.4)
    return {
        "arcface": math.cos(angle + 0.3),
        "cosface": math.cos(angle) - 0.25,
        "sphereface": math.cos(1.35 * angle),
        "magface": math.cos(angle + 0.45 + 0.35 * (length - 10) / 100),
        "triplet+ce": math.cos(angle),
    }[kind]


def naive_softmax(kind, embeddings, centres):
    lengths, losses = embeddings.norm(dim=1).tolist(), []
    for embedding, label, length in zip(embeddings, LABELS.tolist(), lengths, strict=True):
        logits = [float(F.cosine_similarity(embedding, centre, 0)) for centre in centres]
        logits[label] = own_logit(kind, math.acos(logits[label]), length, lengths)
        losses.append(math.log(sum(math.exp(32 * each) for each in logits)) - 32 * logits[label])
        losses[-1] += 35 * (1 / length + length / 110**2) if kind == "magface" else 0
    return statistics.mean(losses)


def naive_triplets(mining, embeddings):
    distance = torch.cdist(*[F.normalize(embeddings)] * 2).tolist()
    gaps = {anchor: [] for anchor in range(12)}
    for a, p, n in itertools.permutations(range(12), 3):
        if LABELS[a] == LABELS[p] != LABELS[n]:
            gaps[a].append(distance[a][n] - distance[a][p])
    if mining == "batch-hard":
        return statistics.mean(max(0.2 - min(each), 0) for each in gaps.values())
    return statistics.mean(0.2 - gap for each in gaps.values() for gap in each if 0 < gap <= 0.2)


def loss_of(embeddings, centres, labels=LABELS, anchors=None, **choices):
    return Objective(LossRecipe(**choices), centres)(embeddings, labels, anchors)


@pytest.mark.parametrize("kind", ["arcface", "cosface", "sphereface", "adaface", "magface"])
def test_margin_losses(batch, kind):
    assert loss_of(*batch, kind=kind).item() == pytest.approx(naive_softmax(kind, *batch), rel=1e-4)


@pytest.mark.parametrize("mining", ["batch-hard", "semi-hard"])
def test_triplet_losses_alone_and_with_cross_entropy(batch, mining):
    expected = naive_triplets(mining, batch[0])
    assert loss_of(*batch, kind="triplet", mining=mining).item() == pytest.approx(
        expected, rel=1e-3
    )
    expected += naive_softmax("triplet+ce", *batch)
    assert loss_of(*batch, kind="triplet+ce", mining=mining).item() == pytest.approx(expected, 1e-3)


def test_offline_mining_and_its_loss(batch):
    vectors = F.normalize(batch[0])
    scores, triplets = vectors @ vectors.T, mine_offline(vectors, LABELS)
    for anchor, positive, negative in triplets.tolist():
        own = LABELS.eq(LABELS[anchor])
        assert own[positive] and not own[negative]
        assert scores[anchor, positive] == scores[anchor, own].min()
        beyond = [score for score in scores[anchor, ~own] if score < scores[anchor, positive]]
        assert scores[anchor, negative] == max(beyond)
    rows = triplets.T.flatten()
    found = loss_of(vectors[rows], batch[1], LABELS[rows], kind="triplet", mining="offline")
    assert found.item() == pytest.approx(
        F.triplet_margin_loss(*vectors[triplets.T], 0.2).item(), abs=1e-4
    )


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(
    "kind", ["arcface", "cosface", "sphereface", "adaface", "magface", "triplet", "triplet+ce"]
)
def test_gradients_are_finite_at_a_cosine_of_one_and_minus_one(kind, sign):
    centres = torch.eye(4)
    embeddings = (sign * 20 * centres[LABELS]).requires_grad_()
    objective = Objective(LossRecipe(kind=kind, centres="learnt", mining="batch-hard"), centres)
    objective(embeddings, LABELS, centres[LABELS]).backward()
    assert all(each.grad.isfinite().all() for each in (embeddings, *objective.parameters()))


@pytest.mark.parametrize("margins", [(1, 0.5, 0), (1.35, 0, 0), (4, 0, 0), (1, 0.3, 0.2)])
def test_a_worse_angle_never_scores_better(margins):
    logits = penalised(torch.cos(torch.linspace(0, math.pi, 500)), *margins)
    assert (logits.diff() <= 1e-6).all()


def test_past_pi_arcface_has_its_usual_form():
    assert penalised(torch.tensor(-0.99), 1, 0.5, 0) == pytest.approx(-0.99 - 0.5 * math.sin(0.5))


def test_partial_fc_is_softmax_over_the_batchs_people_and_a_sample():
    centres, labels, embeddings = (
        torch.randn(1000, 8),
        torch.tensor([999, 3, 500]),
        torch.randn(3, 8),
    )
    margin = make_margin("arcface", None, None)
    sampled = Classifier(centres, margin, LossRecipe(sample_rate=0.05, centres="learnt", scale=2))
    loss = sampled(embeddings, labels)
    loss.backward()
    used = sampled.centres.grad.any(dim=1).nonzero()[:, 0].tolist()
    assert len(used) == 50
    whole = Classifier(centres[used], margin, LossRecipe(scale=2))
    assert whole(embeddings, torch.tensor([*map(used.index, labels.tolist())])) == loss
