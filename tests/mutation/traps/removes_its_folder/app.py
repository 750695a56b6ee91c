import os
import shutil


def tidy(name):
    if name == "junk":
        shutil.rmtree(os.getcwd())
