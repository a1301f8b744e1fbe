"""Records as a table that grows.

JSON, CSV or a Markdown table -> Records (checked by the schema) -> TableDrawer, and the rows
"""
