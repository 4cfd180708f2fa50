"""A person's part of a study: ruling on sightings, correcting the catalogue, and seeing where the study stands."""

from edge_reid.gallery.naming import SimilarNameError
from edge_reid.gallery.overview import Overview, Visit
from edge_reid.pipeline.review.browsing import Page
from edge_reid.pipeline.review.question import Progress, Question
from edge_reid.pipeline.review.reviewer import Reviewer

__all__ = ["Overview", "Page", "Progress", "Question", "Reviewer", "SimilarNameError", "Visit"]
