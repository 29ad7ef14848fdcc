"""Priors, balancing, the mode, ensembles, NUTS and the sidecar."""
