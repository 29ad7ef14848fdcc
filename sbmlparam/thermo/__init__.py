"""Formation energies, compartments and feasible directions."""
