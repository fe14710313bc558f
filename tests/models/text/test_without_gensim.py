"""gensim is optional: only fitting topics needs it."""

import subprocess
import sys

PROGRAM = """
import sys
sys.modules["gensim"] = None  # makes it unimportable

import pandas as pd
import tarslib as tl

data = tl.load("movielens-sample")
theta = pd.DataFrame(0.5, data.items.index, ["first", "second"])
for model in (tl.models.ContentProfile(), tl.models.TCTR(topics=theta), tl.models.CTR()):
    try:
        print(len(model.fit(data, data.end).recommend([1], n=3)))
    except tl.NotApplicable as refusal:
        print(refusal)
"""


def test_other_models_work_and_topics_name_the_command_that_gets_gensim():
    run = subprocess.run([sys.executable, "-c", PROGRAM], capture_output=True, text=True, check=True)
    profile, own_theta, fitted_topics = run.stdout.splitlines()
    assert profile == own_theta == "3"
    assert fitted_topics.endswith("python -m tarslib.install")
