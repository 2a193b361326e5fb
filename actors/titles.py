"""What a run's processes are called in `ps`."""

from setproctitle import setproctitle, setthreadtitle


def take_title(actor: str, run_id: str) -> None:
    """This also takes an --api-key out of the process's arguments."""
    setproctitle(f"freshbench {actor} {run_id}")
    # With a space in its short name, a process is overlooked by Slurm and others that parse /proc/PID/stat.
    setthreadtitle("freshbench")
