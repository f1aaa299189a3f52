"""Local sockets between the roles on one host."""
