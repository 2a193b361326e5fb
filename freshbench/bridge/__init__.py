"""Lets EleutherAI's lm-evaluation-harness ask our questions, and have our graders score the replies."""
