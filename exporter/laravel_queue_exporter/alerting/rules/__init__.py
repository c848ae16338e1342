"""The alert rules, one file for each subject."""
