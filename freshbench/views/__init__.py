"""What the commands print for people, built with rich."""
