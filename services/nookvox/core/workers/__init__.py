"""Worker processes, which run the engines, and their supervisor."""
