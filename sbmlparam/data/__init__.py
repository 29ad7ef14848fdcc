"""Tables become Observations in canonical units, matched to the network."""
