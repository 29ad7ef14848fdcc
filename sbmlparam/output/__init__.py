"""SBML with annotations, tables, archives and the report."""
