from .core.box import Box as Box
from .core.errors import EdgeReidError as EdgeReidError
from .core.result import Candidate as Candidate
from .core.result import Result as Result
from .core.sighting import Sighting as Sighting
from .evaluation.protocol import evaluate as evaluate
from .gallery.catalogue import Gallery as Gallery
from .inference.detector import Detector as Detector
from .inference.embedder import Embedder as Embedder
from .media.picture import from_bgr as from_bgr
from .pipeline.enroll import enroll as enroll
from .pipeline.export_log import sightings as sightings
from .pipeline.identifier import Identifier as Identifier
from .pipeline.identify import identify as identify
from .pipeline.review import Reviewer as Reviewer
from .pipeline.watch import watch as watch
from .profiling.profiler import profile as profile
from .report.demo import demo as demo
from .review_page.server import review as review

__version__: str
