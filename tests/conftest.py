import os

import pytest
import yaml
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
os.environ.setdefault("TOKENIZERS_PARALLELISM", "false")
if "PYTEST_XDIST_WORKER" in os.environ:  # threads that wait for a busy core only spin
    os.environ.setdefault("OMP_NUM_THREADS", "1")


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory):
    """The folder of a tiny random model, by architecture."""
    from tiny import save_tiny

    folders = {}

    def folder(kind="llama"):
        if kind not in folders:
            folders[kind] = save_tiny(tmp_path_factory.mktemp("model"), kind)
        return folders[kind]

    return folder


@pytest.fixture
def make_study(tmp_path, tiny_model):
    """A small study of a tiny model. Studies of one test share their output folder."""
    from thin_evidence.study import Study

    def make(out="out", **params):
        small = {"personas": 3, "profiles": 2, "system_prompt": "short", "max_new_tokens": 4}
        params = small | {"device": "cpu"} | params
        params["model"] = str(params.get("model") or tiny_model())
        path = tmp_path / "study.yml"
        path.write_text(yaml.safe_dump(params))
        return Study(path, tmp_path / out)

    return make
