import zipfile
from pathlib import Path

from hatchling.builders.wheel import WheelBuilder

ROOT = Path(__file__).parents[1]


def test_wheel_holds_every_data_file(tmp_path):
    [wheel_path] = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    expected_names = {
        prefix + path.relative_to(ROOT).as_posix()
        for directory, prefix in (("threadkeeper", ""), ("hooks", "threadkeeper/"))
        for path in (ROOT / directory).rglob("*")
        if path.is_file() and path.suffix != ".py" and "__pycache__" not in path.parts
    }
    assert "threadkeeper/inference/assets/adapter.safetensors" in expected_names
    with zipfile.ZipFile(wheel_path) as wheel:
        assert expected_names - set(wheel.namelist()) == set()
