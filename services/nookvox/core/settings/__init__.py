"""The settings: their schema, the types of their values, and reading and editing their file."""
