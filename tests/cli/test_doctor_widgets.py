from importlib import metadata

import pytest

from derail.cli import doctor


def test_ipywidgets_7_needs_colab_or_its_own_extension(monkeypatch):
    versions = {"ipywidgets": "7.7.1", "jupyterlab_widgets": "3.0.17"}
    monkeypatch.setattr(metadata, "version", versions.get)
    monkeypatch.setattr(metadata, "distributions", lambda name: [])
    with pytest.raises(ValueError, match="draws ipywidgets 8, and 7 is installed"):
        doctor.widgets()
    monkeypatch.setattr(metadata, "distributions", lambda name: [name])
    assert doctor.widgets() == "Colab draws them"


def test_a_missing_visual_cpp_runtime_is_named(monkeypatch, capsys):
    def fail(name):
        raise OSError('[WinError 126] Error loading "torch/lib/c10.dll" or one of its dependencies')

    monkeypatch.setattr(doctor, "import_module", fail)
    assert doctor.doctor(None) == 1
    said = capsys.readouterr().out
    assert "Visual C++ runtime" in said and "force-reinstall" not in said
