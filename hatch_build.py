"""Put the notebooks, parameter files and manuscript sources into the wheel."""

import runpy
import tempfile
from pathlib import Path

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class TemplateHook(BuildHookInterface):
    def initialize(self, version, build_data):
        self.scratch = tempfile.TemporaryDirectory()
        if version == "editable":  # which reads the checkout, and must find no stale copy
            return
        # Importing the package would need its dependencies, which a build does not have.
        template = runpy.run_path(str(Path(self.root, "lib/thin_evidence/project.py")))["template"]
        for name, data in template(Path(self.root)).items():
            path = Path(self.scratch.name, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data)
        build_data["force_include"][self.scratch.name] = "thin_evidence/template"

    def finalize(self, version, build_data, artifact_path):
        self.scratch.cleanup()
