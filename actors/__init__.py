"""The processes of a run: supervisor, scheduler, endpoint workers, graders and store writer."""
