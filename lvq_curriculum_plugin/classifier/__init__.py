"""The base classes of ``CurriculumClassifier``: all that it does besides fitting."""
