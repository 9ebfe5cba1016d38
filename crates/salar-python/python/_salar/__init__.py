"""The helper process, which runs a tree's own Python for salar."""
