"""The challenges, one file each: the tasks, the cases that a key makes, the score and the rungs."""
