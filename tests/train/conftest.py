import pytest
import torch

from train.dataset import faces
from train.dataset.sources import sources_in


@pytest.fixture(autouse=True)
def one_thread():
    torch.set_num_threads(1)
    torch.manual_seed(0)


@pytest.fixture(scope="session")
def split(orl, engine, tmp_path_factory):
    folder, sources = tmp_path_factory.mktemp("faces"), sources_in(orl, engine.detector)
    faces.align_all(sources, folder, lambda *_: None, print)
    return faces.split(folder, sources, 0.25)
