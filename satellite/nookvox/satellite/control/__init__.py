"""How other programs drive and follow the satellite: the control socket, hooks and the page's gauges."""
