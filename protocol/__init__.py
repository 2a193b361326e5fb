"""Every message and stored record, and the sockets that carry them. Each process imports this: keep it light."""
