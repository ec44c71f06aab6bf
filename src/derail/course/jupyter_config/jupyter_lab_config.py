"""JupyterLab runs this file. It names a folder, which a JSON file could not find."""

from pathlib import Path

c = get_config()  # type: ignore[name-defined]  # noqa: F821
c.LabApp.extra_labextensions_path.append(str(Path(__file__).with_name("labextensions")))
