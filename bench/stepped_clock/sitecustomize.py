"""With this folder on PYTHONPATH, `time.time` is off by the seconds in the file CLOCK_STEP_FILE.

libfaketime 0.9.10 cannot do this: with a true monotonic clock, it makes `time.sleep` fail.
"""

import os
import time
from pathlib import Path

_STEP, _true_time = Path(os.environ["CLOCK_STEP_FILE"]), time.time
time.time = lambda: _true_time() + int(_STEP.read_text())
