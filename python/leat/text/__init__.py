"""Embed, rerank, classify and tag texts, with a model from the Hugging Face hub or a folder.

embedder = leat.text.Embedder("sentence-transformers/all-MiniLM-L6-v2")
vectors = embedder.embed(["A leat carries water to a mill.", "Bread is made of flour."])
"""

from leat.text._classifier import Classifier
from leat.text._embedder import Embedder
from leat.text._reranker import Reranker
from leat.text._settings import Settings
from leat.text._tagger import Tagger

__all__ = ["Classifier", "Embedder", "Reranker", "Settings", "Tagger"]
