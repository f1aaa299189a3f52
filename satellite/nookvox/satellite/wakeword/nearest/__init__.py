"""Lets the nearest of several satellites answer a wake word that more than one has heard."""
