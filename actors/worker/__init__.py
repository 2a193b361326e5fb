"""The endpoint worker: it turns each order into one HTTP request, and what comes back into a response or a failure."""
