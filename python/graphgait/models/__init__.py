"""Estimators in scikit-learn's style. Only `neural/` needs torch."""
