"""What the tests share: the installed command, running services, a plain client and speech."""
