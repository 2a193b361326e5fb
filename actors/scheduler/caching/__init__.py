"""Asks in the way that suits a server's prompt cache."""
