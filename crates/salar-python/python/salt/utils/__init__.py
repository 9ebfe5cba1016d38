"""The common parts of `salt.utils`."""
