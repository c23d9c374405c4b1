"""From Arrow tables to files."""
