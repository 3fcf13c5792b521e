from .association.associate import associate as associate
from .auditing.audit import audit as audit
from .auditing.findings import Audit as Audit
from .cohort.labels.options import LabelKeywords as LabelKeywords
from .cohort.loading import Dataset as Dataset
from .cohort.loading import load_dataset as load_dataset
from .cohort.questions import OpenQuestions as OpenQuestions
from .cohort.split_file import split as split
from .errors import GpufeatError as GpufeatError
from .extraction.extract import extract as extract
from .inspection.explanation import Explanation as Explanation
from .inspection.explanation import explain as explain
from .learn.selectors import CFSSelector as CFSSelector
from .learn.selectors import FCBFSelector as FCBFSelector
from .learn.selectors import FisherSelector as FisherSelector
from .models.model import Model as Model
from .models.model import load_model as load_model
from .report.evaluation import write_report as write_report
from .run.preprocess import Preprocessed as Preprocessed
from .run.preprocess import preprocess as preprocess
from .run.transformer import FeatureExtractor as FeatureExtractor
from .study.comparison import compare as compare
from .study.evaluation import evaluate as evaluate
from .study.recalibration import calibrate as calibrate
from .study.result import Evaluation as Evaluation
from .study.training import train as train

__version__: str
