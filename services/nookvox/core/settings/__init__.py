"""The settings: their schema, the types of their values, and loading them."""
