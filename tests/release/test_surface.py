from bsdetector.outputs.metrics import Metrics
from tests.release.fixtures import each_release
from tests.release.surface import surface


@each_release
def test_documented_commands_flags_settings_metrics_and_imports_only_grow(release):
    released = set((release / "surface.txt").read_text().splitlines())
    assert sorted(released - surface(Metrics().registry)) == []
