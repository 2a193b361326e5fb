"""The scheduler: a pure state machine in `machine`, and the thin process around it in `main`."""
