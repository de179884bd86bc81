"""Measurements and fuzzers, which are too slow or too noisy to be tests."""
