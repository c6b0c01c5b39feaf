"""The labelling page and its server. Only this package needs Flask and Waitress."""
