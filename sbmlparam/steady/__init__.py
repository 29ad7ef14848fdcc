"""Steady states, stability and sensitivities."""
