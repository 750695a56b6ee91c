import random

random.seed(1)
