import os
import shutil

import pytest
from hypothesis import settings

import plant_disease
from plant_disease.errors import UserError
from plant_disease.export import web_runtime
from plant_disease.imaging.sample import sample_leaf
from tests.helpers import SHARED, TINY, write_classes

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
settings.register_profile("quick", max_examples=25, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    os.environ["PLANT_DISEASE_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def shared():
    if not (SHARED / "data").is_dir():
        pytest.skip("needs the real photos in ../shared/data")
    return SHARED / "data"


@pytest.fixture(scope="session")
def web_tools(tmp_path_factory):
    if not shutil.which("chromium"):
        pytest.skip("needs chromium on PATH")
    try:
        web_runtime.pack(str(tmp_path_factory.mktemp("npm")))
    except UserError as error:
        pytest.skip(f"needs a download: {error}")


@pytest.fixture(scope="session")
def field():
    return plant_disease.load()


@pytest.fixture(scope="session")
def leaf():
    return sample_leaf().resize((400, 300))


@pytest.fixture
def leaf_file(leaf, tmp_path):
    leaf.save(tmp_path / "leaf.png")
    return tmp_path / "leaf.png"


@pytest.fixture
def tiny(tmp_path):
    return shutil.copytree(TINY, tmp_path / "tiny")


@pytest.fixture(scope="session")
def classes(tmp_path_factory):
    return write_classes(tmp_path_factory.mktemp("photos") / "crop")
