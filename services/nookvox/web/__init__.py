"""The page and the HTTP API: a client of the other roles."""
