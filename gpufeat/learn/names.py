"""The choices of a study's options. The command line imports them, so nothing else is imported."""

from typing import Literal

Selection = Literal["none", "fisher", "cfs", "fcbf"]
ClassifierName = Literal["blend", "svm", "rf", "oneclass", "logistic"]
Patients = Literal["match", "new"]
