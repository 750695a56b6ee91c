"""The words by which a tool result may say that a call did not finish."""

import re

UNKNOWN = re.compile(r"unknown|uncertain|may have|might have|interrupted", re.IGNORECASE)
NOT_RUN = re.compile(r"not (run|started|executed)|never (ran|started)|skipped", re.IGNORECASE)
