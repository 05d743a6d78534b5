"""Classify and embed pictures, with a model from the Hugging Face hub or a folder.

classifier = leat.image.Classifier("microsoft/resnet-50")
labels = classifier.classify(["mill.jpg", "wheel.png"])
"""

from leat.image._classifier import Classifier
from leat.image._embedder import Embedder

__all__ = ["Classifier", "Embedder"]
