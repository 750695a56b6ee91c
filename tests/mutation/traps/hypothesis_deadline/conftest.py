from hypothesis import settings

settings.register_profile("patient", deadline=None, max_examples=10)
settings.register_profile("hasty", deadline=0.01, max_examples=10)
settings.load_profile("hasty")
