"""The parts of the model benchmark, bench/models.py."""
