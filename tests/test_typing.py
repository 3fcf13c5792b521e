"""mypy accepts right uses of the public names, and finds the fault in each wrong one."""

import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
USES = """
from pathlib import Path
from typing import assert_type

import gpufeat

table = gpufeat.extract("images", recipe="kruk2015", backend="cpu", size=300)
result = gpufeat.evaluate("t.parquet", "l.csv", classifier="rf", positive=["bcc"], folds=5)
assert_type(result, gpufeat.Evaluation)
assert_type(gpufeat.write_report(result, "report"), Path)
assert_type(gpufeat.audit(Path("t.parquet"), "l.csv", group="patient"), gpufeat.Audit)
model = gpufeat.train(["a.parquet", "b.parquet"], "l.csv", select="fisher", where="age < 50")
assert_type(model, gpufeat.Model)
assert_type(gpufeat.calibrate(model, "t.parquet", "l.csv", patients="new"), gpufeat.Model)
assert_type(gpufeat.explain(model, "images"), gpufeat.Explanation)
options: gpufeat.LabelKeywords = {"label_column": "dx", "multiclass": True}
gpufeat.split("t.parquet", "l.csv", test=0.2, **options)

gpufeat.evalute("t.parquet")  # attr-defined
gpufeat.extract("images", recepie=3)  # call-arg
gpufeat.extract("images", recipe="best")  # arg-type
gpufeat.extract("images", backend="gpu")  # arg-type
gpufeat.preprocess("a.jpg", segmenter="unet")  # arg-type
gpufeat.evaluate("t.parquet", "l.csv", classifier="knn")  # arg-type
gpufeat.evaluate("t.parquet", "l.csv", label_colum="dx")  # call-arg
gpufeat.train("t.parquet", "l.csv", select="best")  # arg-type
gpufeat.split("t.parquet", "l.csv", multiclass="yes")  # arg-type
gpufeat.load_model("model.gpufeat").predcit("images")  # attr-defined
"""


def test_mypy_finds_exactly_the_wrong_uses(tmp_path):
    (tmp_path / "uses.py").write_text(USES)
    # The libraries are left unread, which is quicker and does not depend on their own types.
    options = "--follow-imports=silent", "--no-site-packages", f"--cache-dir={tmp_path / 'cache'}"
    command = [sys.executable, "-m", "mypy", *options, tmp_path / "uses.py"]
    printed = subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout
    found = set(re.findall(r"uses\.py:(\d+): error: .*\[([\w-]+)\]$", printed, re.M))
    lines = enumerate(USES.split("\n"), 1)
    wrong = {(str(number), line.split("  # ")[1]) for number, line in lines if "  # " in line}
    assert found == wrong, printed
