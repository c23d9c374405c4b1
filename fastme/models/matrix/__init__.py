"""The methods that take a user's matrix in place of text."""
