"""What `import onnxruntime` finds in a child of a process that called `replace_onnxruntime`."""

import importlib
import sys

import leat

del sys.modules[__name__]
leat.replace_onnxruntime()
importlib.import_module(__name__)  # the importer gets what this leaves in sys.modules
