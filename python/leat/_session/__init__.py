"""ONNX Runtime's Python interface. `leat` exports it, and `stand_in` does under that name."""
