import json
import re

import jsonschema
import pytest
import yaml

from bsdetector.settings import Settings, variable_name
from scripts.generate import ROOT, generated

FILES = generated()


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.name)
def test_a_generated_file_has_not_drifted(path):
    assert path.read_text("utf-8") == FILES[path], "run `make generate`"


def test_the_schemas_are_valid_and_every_asyncapi_reference_resolves():
    for path in (ROOT / "schemas" / "json").iterdir():
        jsonschema.Draft202012Validator.check_schema(json.loads(path.read_text("utf-8")))
    text = (ROOT / "schemas" / "asyncapi.yaml").read_text("utf-8")
    document, references = yaml.safe_load(text), re.findall(r"\$ref: '#/(.*)'", text)
    assert references
    for reference in references:
        node = document
        for step in reference.split("/"):
            node = node[step]


def test_every_variable_that_the_docs_and_messages_name_exists():
    known = {variable_name(name) for name in Settings.model_fields}
    files = [*ROOT.glob("*.md"), *(ROOT / "docs").glob("*.md"), *(ROOT / "workers").rglob("*.py")]
    named = {
        name for path in files for name in re.findall(r"BSDETECTOR_[A-Z_]*[A-Z]\b", path.read_text("utf-8"))
    }
    assert named <= known
