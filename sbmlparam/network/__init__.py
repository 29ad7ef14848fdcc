"""A model file or object becomes a Network."""
