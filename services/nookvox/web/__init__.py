"""The web role: the page and the HTTP API. It is a client of the other roles."""
