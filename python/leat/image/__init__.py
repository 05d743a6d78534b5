"""Classifying and embedding pictures with published models."""
