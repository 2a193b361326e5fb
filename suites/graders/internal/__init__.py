"""The graders that FreshBench gives to questions by itself, which no suite file names."""
