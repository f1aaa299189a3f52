"""Links take a spoken command to an assistant, and bring back its reply."""
