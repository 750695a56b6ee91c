"""Result types and their console and file forms. Nothing here is a public Python API."""
