"""Microscopic rate constants of one enzyme."""
