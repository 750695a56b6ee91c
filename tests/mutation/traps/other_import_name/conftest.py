import importlib.util
import sys
from pathlib import Path

spec = importlib.util.spec_from_file_location("tool", Path(__file__).parent / "plugin-code/main.py")
sys.modules["tool"] = importlib.util.module_from_spec(spec)
spec.loader.exec_module(sys.modules["tool"])
