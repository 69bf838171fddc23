"""How the providers talk to services: HTTP, and the shapes that several of them share."""
