import ast
import shutil
import subprocess
import sys
import zipfile

from tests.helpers import ROOT

# Each part imports only from those before it.
ORDER = [
    "errors",
    "parallel",
    "progress",
    "partials",
    "files",
    "imaging",
    "labels",
    "diagnosis",
    "explain",
    "datasets",
    "survey",
    "models",
    "export",
    "evaluation",
    "training",
    "api",
    "web",
    "review",
    "cli",
]


def sources():
    for path in (ROOT / "plant_disease").rglob("*.py"):
        part = path.relative_to(ROOT / "plant_disease").parts[0].removesuffix(".py")
        if path.stem != "__main__" and part != "__init__":
            yield path, part, list(ast.walk(ast.parse(path.read_text())))


def test_imports_go_one_way():
    for path, part, nodes in sources():
        for node in nodes:
            if isinstance(node, ast.ImportFrom) and node.module.startswith("plant_disease."):
                assert ORDER.index(node.module.split(".")[1]) <= ORDER.index(part), f"{path} imports {node.module}"


def test_the_library_neither_prints_nor_exits():
    for path, part, nodes in sources():
        called = {ast.unparse(node.func) for node in nodes if isinstance(node, ast.Call)}
        assert part == "cli" or not called & {"print", "sys.exit", "exit"}, path


def test_the_wheel_runs_the_main_job_outside_the_checkout(tmp_path, leaf_file):
    source = tmp_path / "source"
    shutil.copytree(ROOT / "plant_disease", source / "plant_disease")
    for name in ("setup.py", "setup.cfg", "README.md"):
        shutil.copy(ROOT / name, source)
    build = "import setuptools.build_meta as backend; backend.build_wheel('..')"
    subprocess.run([sys.executable, "-c", build], cwd=source, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path)
        files = {str(path.relative_to(ROOT)) for path in (ROOT / "plant_disease").rglob("*.*") if path.suffix != ".pyc"}
        assert files <= set(wheel.namelist())
    job = (
        "import plant_disease; plant_disease.load().explain('leaf.png').save('out.png'); print(plant_disease.__file__)"
    )
    done = subprocess.run([sys.executable, "-c", job], cwd=tmp_path, check=True, capture_output=True, text=True)
    assert done.stdout.startswith(str(tmp_path)) and (tmp_path / "out.png").stat().st_size > 10_000
