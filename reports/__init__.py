"""Result types and their console and file forms. Nothing here is a public Python API.

- Nothing of our other packages is imported. The modules at this level are shared, and import from
  none of the folders below them.
- All forms of a result agree with its exit code, which only its model decides.
- Users' text stays text: it goes through `wording` and, for its format, `markdown` or `page`.
"""
