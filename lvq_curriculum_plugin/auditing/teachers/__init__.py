"""Teachers: classifiers that score each row without having seen its label."""
